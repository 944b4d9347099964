# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""The least time of a model on a GPU: that of its convolutions and matrix products, in 16 bits."""

import copy
from typing import Any

import torch
from convnd.torch._floor import count_product
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode

from ..machine import FMA_RATE, TENSOR_CORE_RATE, get_bandwidth


class _Sum(TorchDispatchMode):
    def __init__(self, bandwidth: float) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.bandwidth, self.us = bandwidth, 0.0

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        y = func(*args, **(kwargs or {}))
        if product := count_product(func, args, y):
            rate = FMA_RATE if product.is_depthwise else TENSOR_CORE_RATE["f16"]
            self.us += max(product.operations / rate, 2 * product.elements / self.bandwidth)
        return y


def find_floor_ms(model: nn.Module, shape: tuple[int, ...], is_training: bool, gpu: str) -> float:
    """A training step also takes the two gradients of each product."""
    model = copy.deepcopy(model).to("meta")
    with torch.no_grad(), _Sum(get_bandwidth(gpu)) as total:
        model(torch.empty(shape, device="meta"))
    return float(total.us) / 1e3 * (3 if is_training else 1)
