# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Pools and resizes, of tensors whose dimensions are the batch, the channels and the axes."""

from collections.abc import Sequence
from typing import cast

from .._syntax import clause, spell_layout
from .dims import Dim, Extent, exact_quotient, min_extent
from .dtypes import GraphError
from .tensor import Tensor, tensor_type


def with_layout(x: Tensor, roles: Sequence[str]) -> tuple[str, str, str]:
    """The value, type and layout of an operand. A permuted view needs no copy."""
    x = x.whole()
    order = [x.dims.index(dim) for dim in range(x.rank)]
    return x.base, x.base_type, spell_layout(roles, order)


def per_axis(name: str, values: Sequence[int] | None, count: int) -> list[int]:
    """A clause whose entries are positive, and 1 by default."""
    result = [1] * count if values is None else [int(value) for value in values]
    if len(result) != count or min(result, default=1) < 1:
        raise GraphError(f"{name} must be {count} positive numbers, not {result}")
    return result


def _count_axes(x: Tensor) -> int:
    if x.rank < 2:
        raise GraphError(f"{x.type} needs a batch and a channel dimension")
    return x.rank - 2


def _emit(op: str, x: Tensor, clauses: str, extents: Sequence[Extent]) -> Tensor:
    roles = ["n", "c", *map(str, range(x.rank - 2))]
    value, type_, layout = with_layout(x, roles)
    shape = [[*x.shape[:2], *extents][i] for i in x.order]
    result = x.graph.emit(
        f"convnd.{op} {value} layout {layout} -> {spell_layout(roles, x.order)}{clauses}"
        f" : ({type_}) -> {tensor_type(shape, x.dtype)}"
    )
    return Tensor.of(x.graph, result, shape, x.dtype).unpermute(x.order)


def pool(
    kind: str,
    x: Tensor,
    window: Sequence[int],
    strides: Sequence[int] | None = None,
    padding: Sequence[tuple[int, int]] | None = None,
    dilations: Sequence[int] | None = None,
    ceil_mode: bool = False,
    count_padding: bool = False,
) -> Tensor:
    """`kind` is max or average. Strides are 1 by default."""
    count = _count_axes(x)
    window, strides = per_axis("window", window, count), per_axis("strides", strides, count)
    dilations = per_axis("dilations", dilations, count)
    pads = [list(pair) for pair in padding or [(0, 0)] * count]
    if len(pads) != count:
        raise GraphError(f"padding must be {count} pairs, not {pads}")
    extents = []
    for i, (low, high) in enumerate(pads):
        size, stride = x.shape[2 + i], strides[i]
        room = size + low + high - (window[i] - 1) * dilations[i] - 1
        extent = room // stride + 1
        if ceil_mode:
            extent = min_extent((room + stride - 1) // stride + 1, (size + low - 1) // stride + 1)
        if isinstance(extent, int) and extent < 1:
            raise GraphError(f"the window must fit in the padded input on axis {i}")
        extents.append(extent)
    clauses = (
        f" window {window}{clause('strides', strides, 1)}{clause('dilations', dilations, 1)}"
        f"{clause('padding', pads, [0, 0])}{' ceil_mode' * ceil_mode}"
        f"{' count_padding' * (count_padding and kind == 'average')}"
    )
    return _emit(f"pool {kind}", x, clauses, extents)


def global_pool(kind: str, x: Tensor) -> Tensor:
    """Each axis keeps an extent of 1."""
    count = _count_axes(x)
    value, type_, layout = with_layout(x, ["n", "c", *map(str, range(count))])
    result = x.graph.emit(
        f"convnd.pool {kind} {value} layout {layout} -> [n, c] global"
        f" : ({type_}) -> {tensor_type(x.shape[:2], x.dtype)}"
    )
    return Tensor.of(x.graph, result, x.shape[:2], x.dtype).per_channel(x.rank, 0)


def scaled_extent(extent: Extent, scale: float) -> Extent | None:
    """None if the extent is dynamic and f64 rounds the product."""
    if isinstance(extent, int):
        return int(extent * scale)
    numerator, denominator = scale.as_integer_ratio()
    return extent * numerator // denominator if denominator <= 1 << 14 else None


def resize(
    kind: str,
    x: Tensor,
    *,
    extents: Sequence[Extent] | None = None,
    scales: Sequence[float] | None = None,
    coordinates: str = "half_pixel",
    rounding: str = "half_up",
) -> Tensor:
    """`kind` is nearest or linear. Give `extents` or `scales`; the rest is as in the op."""
    if len(scales or extents or ()) != _count_axes(x):
        raise GraphError(f"a resize of {x.type} needs an extent or a scale for each axis")
    # Only `scales` can tell the compiler that a dynamic axis grows by a whole factor.
    if extents and any(isinstance(e, Dim) for e in extents) and 0 not in x.shape:
        factors = [exact_quotient(*pair) for pair in zip(extents, x.shape[2:], strict=True)]
        if all(isinstance(factor, int) and 0 < factor <= 1 << 14 for factor in factors):
            scales = cast(list[float], factors)
    if scales:
        known = [scaled_extent(e, float(s)) for e, s in zip(x.shape[2:], scales, strict=True)]
        extents = [x.graph.unknown() if e is None else e for e in known]
        clauses = clause("scales", [f"{scale:.17e}" for scale in scales], None)
    else:
        clauses = f" extents {x.graph.mixed(extents or ())}"
    clauses += f" coordinates {coordinates}" + f" rounding {rounding}" * (kind == "nearest")
    y = _emit(f"resize {kind}", x, clauses, extents or ())
    for i in range(2, y.rank):
        x.graph.define(y.shape[i], y, i)
    return y
