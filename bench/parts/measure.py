# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""What the cases share: the check of a result, and the replay of a CUDA graph."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass(frozen=True)
class Settings:
    device: str
    #: For each route.
    seconds: float


#: A case compiles its routes and gives this, which checks and times them and gives a line of text.
Measure = Callable[[], str]


def check(ours: Tensor, eager: Tensor, exact: Tensor) -> str:
    """`eager` is PyTorch's result in our type, and `exact` its result in f32."""
    error, theirs = (float((y.float() - exact).norm() / exact.norm()) for y in (ours, eager))
    if not error <= max(1e-4, 3 * theirs):
        raise ArithmeticError(f"the error is {error:.1e}, but PyTorch's is {theirs:.1e}")
    return f"error {error:.1e} (PyTorch {theirs:.1e})"


def capture(call: Callable[[], object], device: str) -> Callable[[], object]:
    """On a GPU, gives the replay of a CUDA graph of the call."""
    if device != "cuda":
        return call
    call()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        call()
    return graph.replay
