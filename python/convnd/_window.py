# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Checks the arguments of a convolution, and works out its padding and its result's shape."""

import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

from ._layout import Shape

PerAxis = int | Sequence[int]
Padding = str | int | Sequence[int | Sequence[int]]

MOST_AXES = 8
_LIMIT = 2**31


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0


def _to_integer(name: str, value: Any, least: int) -> int:
    # The symbolic sizes of a tracer would become constants if they were converted.
    if type(value).__name__ != "SymInt":
        if isinstance(value, bool) or not hasattr(value, "__index__"):
            raise TypeError(f"{name} must be made of integers, not {type(value).__name__}")
        value = operator.index(value)
    if not least <= value < _LIMIT:
        raise ValueError(f"{name} must be at least {least} and below 2**31, not {value}")
    integer: int = value
    return integer


def _spread(name: str, value: Any, rank: int) -> list[Any]:
    values = list(value) if _is_list(value) else [value]
    if len(values) not in (1, rank):
        raise ValueError(f"{name} must have one entry for each of {rank} axes, not {len(values)}")
    return values * rank if len(values) == 1 else values


def expand(name: str, value: PerAxis, rank: int, least: int) -> Shape:
    return tuple(_to_integer(name, entry, least) for entry in _spread(name, value, rank))


def _to_pair(entry: Any) -> tuple[int, int]:
    if not _is_list(entry):
        return (_to_integer("padding", entry, 0),) * 2
    if len(entry) != 2:
        raise ValueError(f"an entry of padding must be an integer or (low, high), not {entry}")
    return _to_integer("padding", entry[0], 1 - _LIMIT), _to_integer(
        "padding", entry[1], 1 - _LIMIT
    )


def expand_padding(padding: Padding, rank: int) -> str | tuple[tuple[int, int], ...]:
    if not isinstance(padding, str):
        return tuple(_to_pair(entry) for entry in _spread("padding", padding, rank))
    if padding not in ("valid", "same", "causal"):
        raise ValueError(f"padding must be 'valid', 'same', 'causal' or integers, not {padding!r}")
    return padding


class Axis(NamedTuple):
    """A spatial axis of the forward problem. A transposed convolution maps `output` to `input`."""

    input: int
    output: int
    taps: int
    stride: int
    dilation: int
    low: int
    high: int

    @property
    def reach(self) -> int:
        return (self.taps - 1) * self.dilation

    @property
    def unused(self) -> int:
        """How much of the padded input lies beyond the last window."""
        return self.input + self.low + self.high - (self.output - 1) * self.stride - self.reach - 1


def _name_padding(name: str, axis: Axis, is_transposed: bool) -> tuple[int, int]:
    """Both names make the larger side `stride` times the smaller, rounding that up."""
    if name == "valid":
        return 0, 0
    if is_transposed:
        total = axis.reach + 1 - axis.stride
        low = max(total, 0) // 2 if name == "same" else 0
        return low, total - low
    if name == "causal":
        return axis.reach, 0
    total = axis.reach if axis.stride == 1 else max(axis.reach - (axis.input - 1) % axis.stride, 0)
    return total // 2, total - total // 2


class Window(NamedTuple):
    axes: tuple[Axis, ...]
    groups: int
    result_shape: Shape


def _check_channels(x: Sequence[int], w: Sequence[int], groups: int, is_transposed: bool) -> int:
    """Gives the result's channels."""
    if w[0] % groups:
        raise ValueError(f"groups is {groups}, which does not divide dimension 0 of w, {w[0]}")
    channels, wanted = x[len(x) - len(w) + 1], w[0] if is_transposed else w[1] * groups
    if channels != wanted:
        raise ValueError(
            f"x has {channels} channels, but w {tuple(w)} with groups={groups} takes {wanted}"
        )
    return w[1] * groups if is_transposed else w[0]


def resolve(
    x: Sequence[int],
    w: Sequence[int],
    bias: Sequence[int] | None,
    stride: PerAxis,
    padding: Padding,
    dilation: PerAxis,
    groups: int,
    output_padding: PerAxis | None = None,
) -> Window:
    """Takes the operands' shapes. Only a transposed convolution has `output_padding`."""
    rank, is_transposed = len(w) - 2, output_padding is not None
    if not 0 <= rank <= MOST_AXES:
        raise ValueError(f"w must have 2 to {MOST_AXES + 2} dimensions, but has shape {tuple(w)}")
    if len(x) not in (rank + 1, rank + 2):
        raise ValueError(
            f"x must have {rank + 2} dimensions as w has, or {rank + 1} without a batch, "
            f"but has shape {tuple(x)}"
        )
    groups = _to_integer("groups", groups, 1)
    channels = _check_channels(x, w, groups, is_transposed)
    if bias is not None and tuple(bias) != (channels,):
        raise ValueError(f"bias must have shape ({channels},), not {tuple(bias)}")
    strides, dilations = expand("stride", stride, rank, 1), expand("dilation", dilation, rank, 1)
    extras = expand("output_padding", 0 if output_padding is None else output_padding, rank, 0)
    pairs = expand_padding(padding, rank)

    axes, spatial = [], len(x) - rank
    for i in range(rank):
        extent = x[spatial + i]
        if w[2 + i] == 0 or extent == 0:
            raise ValueError(f"{'x' if extent == 0 else 'w'} is empty on spatial axis {i}")
        axis = Axis(extent, extent, w[2 + i], strides[i], dilations[i], 0, 0)
        low, high = (
            _name_padding(pairs, axis, is_transposed) if isinstance(pairs, str) else pairs[i]
        )
        axis = axis._replace(low=low, high=high)
        if is_transposed:
            if extras[i] >= max(axis.stride, axis.dilation):
                raise ValueError(
                    f"output_padding must be below stride or dilation, but is {extras[i]}"
                )
            axis = axis._replace(input=extent - axis.unused + extras[i])
            if axis.input < 1:
                raise ValueError(f"padding leaves nothing of the result on axis {i}")
        elif extent + low + high <= axis.reach:
            raise ValueError(
                f"w spans {axis.reach + 1} elements on axis {i}, "
                f"but x with its padding has only {extent + low + high}"
            )
        else:
            axis = axis._replace(output=(extent + low + high - axis.reach - 1) // axis.stride + 1)
        axes.append(axis)
    extents = (axis.input if is_transposed else axis.output for axis in axes)
    return Window(tuple(axes), groups, (*x[: spatial - 1], channels, *extents))
