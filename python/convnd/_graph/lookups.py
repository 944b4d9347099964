# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Slices, padding and gathers: ops that only move elements."""

from collections.abc import Sequence
from dataclasses import dataclass

from . import scalar
from .dims import Extent, max_extent
from .dtypes import GraphError
from .scalar import Body, Scalar
from .tensor import Tensor, broadcast_shapes, tabulate, tensor_type

PADDING_MODES = ("constant", "reflect", "replicate", "circular")


@dataclass(frozen=True, eq=False)
class Padded(Tensor):
    """Remembers its source, so that a convolution can pad for itself even on dynamic axes."""

    source: Tensor
    amounts: Sequence[tuple[Extent, Extent]]
    mode: str


def slice_axis(x: Tensor, axis: int, start: Extent, stop: Extent, step: int = 1) -> Tensor:
    """The elements `range(start, stop, step)`, which must all exist."""
    graph, axis = x.graph, x.axis(axis)
    if step == 0:
        raise GraphError("a slice's step must not be 0")
    if (start, stop, step) == (0, x.shape[axis], 1):
        return x
    shape = list(x.shape)
    shape[axis] = max_extent(-((start - stop) // step), 0)
    if 0 in shape:
        return Tensor.of(graph, graph.empty(shape, x.dtype), shape, x.dtype)
    if step < 0:

        def element(body: Body, at: list[Scalar]) -> Scalar:
            return x.at(body, [*at[:axis], at[axis] * step + start, *at[axis + 1 :]])

        return tabulate(graph, shape, element, x.dtype, x.order)
    order = x.order
    offsets = graph.mixed([start if i == axis else 0 for i in order])
    steps = [step if i == axis and shape[i] != 1 else 1 for i in order]
    x, shape = x.permute(order), [shape[i] for i in order]
    op = f"tensor.extract_slice {x.value}{offsets} {graph.mixed(shape)} {steps}"
    value = graph.emit(f"{op} : {x.type} to {tensor_type(shape, x.dtype)}")
    return Tensor.of(graph, value, shape, x.dtype).unpermute(order)


def pad(
    x: Tensor,
    amounts: Sequence[tuple[Extent, Extent]],
    mode: str = "constant",
    value: float | Tensor = 0,
) -> Tensor:
    """`amounts` has a low and a high entry for every dimension. A negative literal crops."""
    if mode not in PADDING_MODES or len(amounts) != x.rank:
        raise GraphError(f"cannot pad {x.type} by {list(amounts)} in mode {mode!r}")
    grown: list[tuple[Extent, Extent]] = []
    for axis, pair in enumerate(amounts):
        low, high = (min(e, 0) if isinstance(e, int) else 0 for e in pair)
        if mode == "constant" and isinstance(left := x.shape[axis] + low + high, int) and left < 0:
            # The crop reaches into the other side's padding, so only padding remains.
            x.graph.require_natural(x.shape[axis] + sum(pair), "padding crops more than there is")
            grown.append((x.shape[axis] + sum(pair), 0))
            x = slice_axis(x, axis, 0, 0)
            continue
        x.graph.require_natural(x.shape[axis] + low + high, "padding crops more than there is")
        x = slice_axis(x, axis, -low, x.shape[axis] + high)
        grown.append((pair[0] - low, pair[1] - high))
        for amount in grown[-1]:
            x.graph.require_natural(amount, "dynamic padding must not be negative")
    if all(pair == (0, 0) for pair in grown):
        return x
    shape = [e + low + high for e, (low, high) in zip(x.shape, grown, strict=True)]
    if mode == "constant":
        return _pad_constant(x, grown, shape, value)

    extents = list(x.shape)
    for axis in (i for i, pair in enumerate(grown) if pair != (0, 0)):
        x.graph.require_natural(
            extents[axis] - 1, f"{mode} padding needs an axis that is not empty"
        )
        extents[axis] = _ask_extent(x, axis)

    def locate(index: Scalar, extent: Extent, pair: tuple[Extent, Extent]) -> Scalar:
        if pair == (0, 0):
            return index
        if mode == "replicate":
            return scalar.clamp(index - pair[0], 0, extent - 1)
        if mode == "circular":
            return (index + -pair[0] % extent) % extent
        period = max_extent(2 * extent - 2, 1)
        index = scalar.maximum(index - pair[0], -index + pair[0]) % period
        return scalar.minimum(index, -index + period)

    def element(body: Body, at: list[Scalar]) -> Scalar:
        return x.at(body, list(map(locate, at, extents, grown)))

    padded = [e + low + high for e, (low, high) in zip(extents, grown, strict=True)]
    y = tabulate(x.graph, padded, element, x.dtype, x.order)
    stored = tuple(shape[i] for i in x.order)
    return Padded(y.graph, tuple(shape), y.dtype, y.base, stored, y.dims, x, grown, mode)


def _ask_extent(x: Tensor, axis: int) -> Extent:
    """Passes can tell that a gather pads if it uses its source's `tensor.dim`, not a formula."""
    x, dim = x.unwidened(), x.dims[axis]
    if isinstance(x.shape[axis], int) or dim is None:
        return x.shape[axis]
    extent = x.graph.unknown()
    x.graph.define(extent, Tensor.of(x.graph, x.base, x.base_shape, x.dtype), dim)
    return extent


def _pad_constant(
    x: Tensor, amounts: list[tuple[Extent, Extent]], shape: list[Extent], value: float | Tensor
) -> Tensor:
    graph, body, order = x.graph, Body(x.graph), x.order
    x, amounts, shape = x.permute(order), [amounts[i] for i in order], [shape[i] for i in order]
    if isinstance(value, Tensor):
        element = value.squeeze(range(value.rank)).at(body, [])
    else:
        element = body.constant(value, x.dtype)
    stored = body.store(element, x.dtype)
    low, high = (graph.mixed(side) for side in zip(*amounts, strict=True))
    indices = ", ".join(f"{graph.fresh()}: index" for _ in shape)
    lines = "".join(f"  {line}\n" for line in body.lines)
    result = graph.emit(
        f"tensor.pad {x.value} low{low} high{high} {{\n^bb0({indices}):\n{lines}"
        f"  tensor.yield {stored} : {x.dtype}\n}} : {x.type} to {tensor_type(shape, x.dtype)}"
    )
    return Tensor.of(graph, result, shape, x.dtype).unpermute(order)


def _position(index: Scalar, extent: Extent) -> Scalar:
    index = index.to("index")
    return scalar.where(index < 0, index + extent, index)


def index(x: Tensor, indices: Sequence[Tensor | None]) -> Tensor:
    """As `x[indices]` in NumPy, with None for a whole axis. An index beyond its axis is clamped."""
    axes = [axis for axis, given in enumerate(indices) if given]
    picked = broadcast_shapes(x.graph, [given.shape for given in indices if given])
    lookups = {axis: given.broadcast_to(picked) for axis, given in enumerate(indices) if given}
    start = axes[0] if axes[-1] - axes[0] < len(axes) else 0
    end = start + len(picked)

    def element(body: Body, at: list[Scalar]) -> Scalar:
        position = at[:start] + at[end:]
        for axis, lookup in lookups.items():
            position.insert(axis, _position(lookup.at(body, at[start:end]), x.shape[axis]))
        return x.at(body, position)

    shape = [e for axis, e in enumerate(x.shape) if axis not in axes]
    shape[start:start] = picked
    return tabulate(x.graph, shape, element, x.dtype, x.order if len(shape) == x.rank else None)


def gather(x: Tensor, indices: Tensor, axis: int) -> Tensor:
    """As `numpy.take`."""
    return index(x, [*[None] * x.axis(axis), indices])


def gather_elements(x: Tensor, indices: Tensor, axis: int) -> Tensor:
    """As `torch.gather`."""
    axis = x.axis(axis)
    if indices.rank != x.rank:
        raise GraphError(f"the indices {indices.type} must have the rank of {x.type}")
    for i in set(range(x.rank)) - {axis}:
        x.graph.require_natural(x.shape[i] - indices.shape[i], "the indices outgrow the data")

    def element(body: Body, at: list[Scalar]) -> Scalar:
        index = _position(indices.at(body, at), x.shape[axis])
        return x.at(body, [*at[:axis], index, *at[axis + 1 :]])

    return tabulate(x.graph, indices.shape, element, x.dtype)
