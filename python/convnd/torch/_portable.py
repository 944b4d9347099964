# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""A convolution of rank 1 to 3 as PyTorch's own ops, which exporters know."""

from typing import Any

import torch.nn.functional as F
from torch import Tensor

from .._window import Window


def _pad(x: Tensor, pairs: list[tuple[int, int]]) -> Tensor:
    amounts = [amount for pair in reversed(pairs) for amount in pair]
    return F.pad(x, amounts) if any(amounts) else x


def convolve_portably(
    window: Window, is_transposed: bool, x: Tensor, w: Tensor, bias: Tensor | None
) -> Any:
    """Those pad both sides alike, so what differs is padded or cropped apart."""
    axes, rank = window.axes, len(window.axes)
    steps = [a.stride for a in axes], [a.dilation for a in axes]
    if not is_transposed:
        shared = [max(min(a.low, a.high), 0) for a in axes]
        x = _pad(x, [(a.low - n, a.high - n) for a, n in zip(axes, shared, strict=True)])
        return getattr(F, f"conv{rank}d")(x, w, bias, steps[0], shared, steps[1], window.groups)
    convolve = getattr(F, f"conv_transpose{rank}d")
    lows, extras = [a.low for a in axes], [a.low - a.high + a.unused for a in axes]
    if all(a.low >= 0 and 0 <= extra < a.stride for a, extra in zip(axes, extras, strict=True)):
        return convolve(x, w, bias, steps[0], lows, extras, window.groups, steps[1])
    y = convolve(x, w, None, steps[0], 0, 0, window.groups, steps[1])
    y = _pad(y, [(-a.low, a.unused - a.high) for a in axes])
    return y if bias is None else y + bias.reshape(-1, *[1] * rank)
