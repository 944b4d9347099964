# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Modules of any rank that stand in for nn.Conv1d to nn.ConvTranspose3d."""

import math
from collections.abc import Sequence
from typing import Any

import torch

from .. import _conv
from .._window import MOST_AXES, Padding, PerAxis, expand, expand_padding, resolve

_PADDING_MODES = ("zeros", "reflect", "replicate", "circular")


def _pad_axis(x: torch.Tensor, dim: int, low: int, high: int, mode: str) -> torch.Tensor:
    extent = x.shape[dim]
    at = torch.arange(-low, extent + high, device=x.device)
    if mode == "reflect":
        if max(low, high) >= extent:
            raise ValueError(f"padding must be below the extent {extent} of x to reflect it")
        at = extent - 1 - (extent - 1 - at.abs()).abs()
    return x.index_select(dim, at % extent if mode == "circular" else at.clamp(0, extent - 1))


class _Base(torch.nn.Module):
    def __init__(
        self,
        channels: tuple[int, int],
        kernel_size: PerAxis,
        stride: PerAxis,
        padding: Padding,
        dilation: PerAxis,
        groups: int,
        bias: bool,
        rank: int | None,
        is_transposed: bool,
        **factory: Any,
    ) -> None:
        super().__init__()
        if rank is None:
            if isinstance(kernel_size, int):
                raise ValueError(
                    "kernel_size must have an entry for each axis, unless rank is given"
                )
            rank = len(kernel_size)
        if not 0 <= rank <= MOST_AXES:
            raise ValueError(f"rank must be from 0 to {MOST_AXES}, not {rank}")
        self.in_channels, self.out_channels = channels
        (self.groups,) = expand("groups", groups, 1, 1)
        for name, count in zip(("in_channels", "out_channels"), channels, strict=True):
            if count < 0 or count % groups:
                raise ValueError(f"{name} must be a multiple of groups, but is {count}")
        self.kernel_size = expand("kernel_size", kernel_size, rank, 1)
        self.stride = expand("stride", stride, rank, 1)
        self.dilation = expand("dilation", dilation, rank, 1)
        pairs = expand_padding(padding, rank)
        self.padding: Padding = (
            pairs
            if isinstance(pairs, str)
            else tuple(p[0] if p[0] == p[1] >= 0 else p for p in pairs)
        )
        outer, inner = channels if is_transposed else channels[::-1]
        self.weight = torch.nn.Parameter(
            torch.empty(outer, inner // groups, *self.kernel_size, **factory)
        )
        self.bias: torch.Tensor | None
        self.register_parameter(
            "bias", torch.nn.Parameter(torch.empty(channels[1], **factory)) if bias else None
        )
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draws what PyTorch's modules do."""
        torch.nn.init.kaiming_uniform_(self.weight, a=math.sqrt(5))
        if self.bias is not None:
            bound = max(math.prod(self.weight.shape[1:]), 1) ** -0.5
            torch.nn.init.uniform_(self.bias, -bound, bound)

    def extra_repr(self) -> str:
        names = (
            "kernel_size",
            "stride",
            "padding",
            "output_padding",
            "dilation",
            "groups",
            "padding_mode",
        )
        settings = ", ".join(f"{n}={getattr(self, n)!r}" for n in names if hasattr(self, n))
        return f"{self.in_channels}, {self.out_channels}, {settings}, bias={self.bias is not None}"


class ConvNd(_Base):
    """Takes the arguments of nn.Conv2d. The rank is the length of `kernel_size`, or `rank`."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: PerAxis,
        stride: PerAxis = 1,
        padding: Padding = 0,
        dilation: PerAxis = 1,
        groups: int = 1,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: Any = None,
        dtype: torch.dtype | None = None,
        *,
        rank: int | None = None,
    ) -> None:
        if padding_mode not in _PADDING_MODES:
            raise ValueError(f"padding_mode must be one of {_PADDING_MODES}, not {padding_mode!r}")
        super().__init__(
            (in_channels, out_channels),
            kernel_size,
            stride,
            padding,
            dilation,
            groups,
            bias,
            rank,
            False,
            device=device,
            dtype=dtype,
        )
        self.padding_mode = padding_mode

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        padding = self.padding
        if self.padding_mode != "zeros":
            x, padding = self._pad(x), 0
        return _conv.conv(
            x, self.weight, self.bias, self.stride, padding, self.dilation, self.groups
        )

    def _pad(self, x: torch.Tensor) -> torch.Tensor:
        axes = resolve(
            x.shape, self.weight.shape, None, self.stride, self.padding, self.dilation, self.groups
        ).axes
        amounts = [amount for axis in reversed(axes) for amount in (axis.low, axis.high)]
        if 1 <= len(axes) <= 3:
            return torch.nn.functional.pad(x, amounts, self.padding_mode)
        for dim, axis in enumerate(axes, x.ndim - len(axes)):
            x = _pad_axis(x, dim, axis.low, axis.high, self.padding_mode)
        return x


class ConvTransposeNd(_Base):
    """Takes the arguments of nn.ConvTranspose2d. The rank is found as for ConvNd."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: PerAxis,
        stride: PerAxis = 1,
        padding: Padding = 0,
        output_padding: PerAxis = 0,
        groups: int = 1,
        bias: bool = True,
        dilation: PerAxis = 1,
        padding_mode: str = "zeros",
        device: Any = None,
        dtype: torch.dtype | None = None,
        *,
        rank: int | None = None,
    ) -> None:
        if padding_mode != "zeros":
            raise ValueError(f"padding_mode must be 'zeros' when transposed, not {padding_mode!r}")
        super().__init__(
            (in_channels, out_channels),
            kernel_size,
            stride,
            padding,
            dilation,
            groups,
            bias,
            rank,
            True,
            device=device,
            dtype=dtype,
        )
        self.padding_mode = padding_mode
        self.output_padding = expand("output_padding", output_padding, len(self.kernel_size), 0)

    def forward(self, x: torch.Tensor, output_size: Sequence[int] | None = None) -> torch.Tensor:
        window = (self.stride, self.padding, self.dilation, self.groups)
        extra = self.output_padding
        if output_size is not None:
            rank = len(self.kernel_size)
            least = [
                axis.input for axis in resolve(x.shape, self.weight.shape, None, *window, 0).axes
            ]
            wanted = output_size[x.ndim - rank :] if len(output_size) == x.ndim else output_size
            extra = tuple(size - low for size, low in zip(wanted, least, strict=False))
            if len(wanted) != rank or not all(
                0 <= e < s for e, s in zip(extra, self.stride, strict=True)
            ):
                raise ValueError(
                    f"output_size must be {least}, or above that by less than the stride"
                )
        return _conv.conv_transpose(x, self.weight, self.bias, *window, extra)
