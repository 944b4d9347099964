# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Symbolic tensors, their views, and the elementwise ops on them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, TypeAlias

from .._layout import invert
from .dims import Dim, Extent
from .dtypes import DType, GraphError, bits, compute_type, is_float
from .orders import choose_order, sort_dims
from .scalar import Body, Scalar

if TYPE_CHECKING:
    from .graph import Graph

Operand: TypeAlias = "Tensor | float | Dim"


def tensor_type(shape: Iterable[Extent], dtype: DType) -> str:
    return f"tensor<{''.join('?x' if isinstance(e, Dim) else f'{e}x' for e in shape)}{dtype}>"


def _operator(build: Callable[[Scalar, Scalar], Scalar]) -> Callable[[Tensor, Operand], Tensor]:
    return lambda self, other: apply(build, self, other)


@dataclass(frozen=True, eq=False)
class Tensor:
    """A view of the SSA value `base`.

    `dims` gives, for each of our dimensions, that of `base`, or None for a broadcast. Any
    dimension of `base` that it leaves out is read at 0, and `value` needs its extent to be 1.
    """

    graph: Graph
    shape: tuple[Extent, ...]
    dtype: DType
    base: str
    base_shape: tuple[Extent, ...]
    dims: tuple[int | None, ...]
    #: If `base` only widens another value, to f32 or i64: that value, and its element type.
    narrow: tuple[str, DType] | None = field(default=None, kw_only=True)

    __add__ = __radd__ = _operator(lambda a, b: a + b)
    __mul__ = __rmul__ = _operator(lambda a, b: a * b)
    __sub__ = _operator(lambda a, b: a - b)
    __rsub__ = _operator(lambda a, b: b - a)
    __truediv__ = _operator(lambda a, b: a / b)
    __rtruediv__ = _operator(lambda a, b: b / a)

    @staticmethod
    def of(graph: Graph, value: str, shape: Iterable[Extent], dtype: DType) -> Tensor:
        shape = tuple(shape)
        return Tensor(graph, shape, dtype, value, shape, tuple(range(len(shape))))

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def type(self) -> str:
        return tensor_type(self.shape, self.dtype)

    @property
    def base_type(self) -> str:
        return tensor_type(self.base_shape, self.dtype)

    @property
    def is_broadcast(self) -> bool:
        return any(d is None and e != 1 for d, e in zip(self.dims, self.shape, strict=True))

    @property
    def order(self) -> tuple[int, ...]:
        """The dimensions from the outermost in memory, for a result that follows this tensor."""
        if not self.graph.chooses_layouts or self.is_broadcast:
            return tuple(range(self.rank))
        return sort_dims(self.dims)

    @cached_property
    def value(self) -> str:
        """An SSA value of exactly this shape."""
        order = [d for d in self.dims if d is not None and self.base_shape[d] != 1]
        if order != sorted(order) or len(order) != sum(e != 1 for e in self.shape):
            return apply(lambda x: x, self, order=range(self.rank)).base
        from .shapes import regroup

        return regroup(self.graph, self.base, self.base_shape, self.shape, self.dtype)

    def dense(self) -> Tensor:
        """The same tensor, as no view."""
        return Tensor.of(self.graph, self.value, self.shape, self.dtype)

    def whole(self) -> Tensor:
        """The same tensor, as a view that only permutes."""
        if None not in self.dims and self.rank == len(self.base_shape):
            return self
        return self.permute(self.order).dense().unpermute(self.order)

    def unwidened(self) -> Tensor:
        """The same floats, in the type that they had before a cast to f32."""
        return self._narrowed() if is_float(self.dtype) else self

    def _narrowed(self) -> Tensor:
        base, dtype = self.narrow or (self.base, self.dtype)
        if base == self.base:
            return self
        return Tensor(self.graph, self.shape, dtype, base, self.base_shape, self.dims)

    def axis(self, axis: int) -> int:
        """Counts a negative axis from the end."""
        if not -self.rank <= axis < self.rank:
            raise GraphError(f"a tensor of rank {self.rank} has no axis {axis}")
        return axis % self.rank

    def permute(self, order: Sequence[int]) -> Tensor:
        order = [self.axis(i) for i in order]
        if sorted(order) != list(range(self.rank)):
            raise GraphError(f"{order} is no permutation of {self.rank} axes")
        return self._pick(order)

    def unpermute(self, order: Sequence[int]) -> Tensor:
        """Undoes `permute(order)`."""
        return self._pick(invert(tuple(order)))

    def transpose(self, a: int, b: int) -> Tensor:
        order = list(range(self.rank))
        order[self.axis(a)], order[self.axis(b)] = order[b], order[a]
        return self._pick(order)

    def squeeze(self, axes: Iterable[int]) -> Tensor:
        dropped = {self.axis(i) for i in axes}
        for i in dropped:
            self.graph.require_equal(self.shape[i], 1, "a squeezed extent and 1")
        return self._pick([i for i in range(self.rank) if i not in dropped])

    def unsqueeze(self, axes: Iterable[int]) -> Tensor:
        """`axes` are positions in the result."""
        axes = list(axes)
        rank = self.rank + len(axes)
        added = {i % rank for i in axes if -rank <= i < rank}
        if len(added) != len(axes):
            raise GraphError(f"{axes} are not distinct axes of a tensor of rank {rank}")
        old = iter(range(self.rank))
        return self._pick([None if i in added else next(old) for i in range(rank)])

    def per_channel(self, rank: int, axis: int = 1) -> Tensor:
        """Lines this tensor's first dimension up with `axis` of a tensor of `rank`."""
        return self.unsqueeze(range(self.rank, rank - axis))

    def broadcast_to(self, shape: Sequence[Extent]) -> Tensor:
        if self.rank > len(shape):
            raise GraphError(f"{list(self.shape)} cannot be broadcast to {list(shape)}")
        view = self.unsqueeze(range(len(shape) - self.rank))
        for have, want in zip(view.shape, shape, strict=True):
            if have != 1:
                self.graph.require_equal(have, want, "the extents of a broadcast")
        dims = (None if view.shape[i] == 1 != e else view.dims[i] for i, e in enumerate(shape))
        return self._view(tuple(shape), tuple(dims))

    def to(self, dtype: DType) -> Tensor:
        """Readers of a widened tensor load the narrow one, so the wide one is seldom stored."""
        if dtype == self.dtype:
            return self
        if self.narrow and self.narrow[1] == dtype:
            return self._narrowed()
        if dtype != (compute_type(self.dtype) if is_float(self.dtype) else "i64"):
            return apply(lambda x: x, self, dtype=dtype)
        base = Tensor.of(self.graph, self.base, self.base_shape, self.dtype)
        wide, narrow = apply(lambda x: x, base, dtype=dtype).base, (self.base, self.dtype)
        return Tensor(self.graph, self.shape, dtype, wide, base.shape, self.dims, narrow=narrow)

    def detach(self) -> Tensor:
        """The same elements, through which no gradient flows."""
        if not is_float(self.dtype):
            return self
        op = f"tensor.cast {self.value} {{convnd.no_gradient}} : {self.type} to {self.type}"
        return Tensor.of(self.graph, self.graph.emit(op), self.shape, self.dtype)

    def at(self, body: Body, indices: Sequence[Scalar]) -> Scalar:
        """Reads one element, inside `tabulate`."""
        if self.narrow:
            return self._narrowed().at(body, indices).to(self.dtype)
        known = dict(zip(self.dims, indices, strict=True))
        position = ", ".join(
            known[d].to("index").name if d in known else self.graph.index(0)
            for d in range(len(self.base_shape))
        )
        op = f"tensor.extract {self.base}[{position}] : {self.base_type}"
        return body.load(body.emit(op, self.dtype).name, self.dtype)

    def _pick(self, order: Sequence[int | None]) -> Tensor:
        return self._view(
            tuple(1 if i is None else self.shape[i] for i in order),
            tuple(None if i is None else self.dims[i] for i in order),
        )

    def _view(self, shape: tuple[Extent, ...], dims: tuple[int | None, ...]) -> Tensor:
        """What a subclass remembers holds only for its own shape."""
        if (shape, dims) == (self.shape, self.dims):
            return self
        return Tensor(
            self.graph, shape, self.dtype, self.base, self.base_shape, dims, narrow=self.narrow
        )


def broadcast_shapes(graph: Graph, shapes: Sequence[Sequence[Extent]]) -> list[Extent]:
    """NumPy's rule, except that a dynamic extent never stretches."""
    result: list[Extent] = [1] * max(map(len, shapes))
    for shape in shapes:
        for i, extent in enumerate(shape, len(result) - len(shape)):
            if result[i] == 1:
                result[i] = extent
            elif extent != 1:
                result[i] = graph.require_equal(result[i], extent, "the extents of a broadcast")
    return result


def generic(
    body: Body,
    inputs: Sequence[Tensor],
    output: Tensor,
    arguments: Sequence[str],
    result: Scalar,
    reduced: Sequence[int] = (),
    is_unique: bool = False,
) -> Tensor:
    """Emits a `linalg.generic`, whose loops are the dimensions of each operand's view.

    A unique op is not merged with one that computes the same.
    """
    operands = [*inputs, output]
    loops = ", ".join(f"d{i}" for i in range(output.rank))
    maps = []
    for x in operands:
        indices = (f"d{x.dims.index(d)}" if d in x.dims else "0" for d in range(len(x.base_shape)))
        maps.append(f"affine_map<({loops}) -> ({', '.join(indices)})>")
    kinds = ", ".join('"reduction"' if i in reduced else '"parallel"' for i in range(output.rank))
    ins = f"ins({', '.join(x.base for x in inputs)} : {', '.join(x.base_type for x in inputs)}) "
    block = ", ".join(f"{name}: {x.dtype}" for name, x in zip(arguments, operands, strict=True))
    stored = body.store(result, output.dtype)
    lines = "".join(f"  {line}\n" for line in body.lines)
    doc = f'doc = "{stored}", ' * is_unique
    value = body.graph.emit(
        f"linalg.generic {{{doc}indexing_maps = [{', '.join(maps)}], iterator_types = [{kinds}]}}\n"
        f"    {ins if inputs else ''}outs({output.base} : {output.base_type}) {{\n"
        f"^bb0({block}):\n{lines}  linalg.yield {stored} : {output.dtype}\n"
        f"}} -> {output.base_type}"
    )
    return Tensor.of(body.graph, value, output.base_shape, output.dtype)


def apply(
    function: Callable[..., Scalar],
    *operands: Operand,
    dtype: DType = "",
    order: Sequence[int] | None = None,
) -> Tensor:
    """Broadcasts the tensors among `operands`, and calls `function` on their elements.

    Narrow floats arrive as f32 and are rounded once. Other operands are passed on as they are.
    """
    tensors = [x for x in operands if isinstance(x, Tensor)]
    graph = tensors[0].graph
    shape = broadcast_shapes(graph, [x.shape for x in tensors])
    body, names = Body(graph), [graph.fresh() for _ in range(len(tensors) + 1)]
    inputs = [x.unwidened().broadcast_to(shape) for x in tensors]
    elements = (
        body.load(name, x.dtype, x.base in graph.unrounded)
        for name, x in zip(names, inputs, strict=False)
    )
    result = function(*(next(elements) if isinstance(x, Tensor) else x for x in operands))
    if not dtype:
        # As in PyTorch, a tensor of rank 0 does not widen a float result.
        floats = [x for x in tensors if is_float(x.dtype)]
        widest = max(floats, key=lambda x: (x.rank > 0, bits(x.dtype)), default=None)
        keeps = widest and compute_type(widest.dtype) == result.dtype
        dtype = widest.dtype if widest and keeps else result.dtype
    # A result that is kept in the shape of its operands' storage can share their kernel.
    follows = order is None and graph.chooses_layouts
    units = [i for i, e in enumerate(shape) if e == 1 and all(x.dims[i] is None for x in inputs)]
    units = units if follows else []
    inputs = [x.squeeze(units) for x in inputs]
    order = choose_order(inputs) if order is None else order
    inputs = [x.permute(order) for x in inputs]
    # To share a result that is wider than its operands would be to store it.
    widens = all(x.is_broadcast or bits(x.dtype) < bits(dtype) for x in inputs)
    output = _empty(graph, inputs[0].shape, dtype)
    if skips := graph.may_skip_rounding and dtype in ("f16", "bf16"):
        result = result.to(dtype, contracts=True)
    y = generic(body, inputs, output, names, result, is_unique=follows and widens)
    if skips:
        graph.unrounded.add(y.base)
    return y.unpermute(order).unsqueeze(units)


def tabulate(
    graph: Graph,
    shape: Sequence[Extent],
    function: Callable[[Body, list[Scalar]], Scalar],
    dtype: DType,
    order: Sequence[int] | None = None,
) -> Tensor:
    """Computes each element from its indices."""
    order = tuple(range(len(shape)) if order is None else order)
    body = Body(graph)
    indices = [body.emit(f"linalg.index {i} : index", "index") for i in invert(order)]
    result = function(body, indices)
    output = _empty(graph, [shape[i] for i in order], dtype)
    return generic(body, [], output, [graph.fresh()], result).unpermute(order)


def _empty(graph: Graph, shape: Sequence[Extent], dtype: DType) -> Tensor:
    return Tensor.of(graph, graph.empty(shape, dtype), shape, dtype)
