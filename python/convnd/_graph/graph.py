# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""The function being built: its arguments, constants, run-time sizes and text."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .dims import Atom, Dim, Extent, is_natural, symbol
from .dtypes import DType, GraphError, dtype_of, quote
from .tensor import Tensor, tabulate, tensor_type

# A larger constant is a weight, which stays out of the function's body.
_MAX_INLINE_ELEMENTS = 16


@dataclass(frozen=True)
class Module:
    """MLIR text whose `@main` takes the inputs and then `weights`, marked `convnd.constant`."""

    text: str
    weights: list[NDArray[Any]]


class Graph:
    def __init__(self, chooses_layouts: bool = False) -> None:
        #: By default ops store their results row-major, and the compiler lays out those that stay
        #: inside. Results that leave in a fast layout need it chosen here: convolutions then
        #: write channels last, and other ops keep the order of their operands.
        self.chooses_layouts = chooses_layouts
        #: Given to the ops that follow, for messages and `--explain`. Any text will do.
        self.location = ""
        #: Whether the elementwise ops that follow may hand their f32 results to one that they fuse
        #: with, and the values for which that holds.
        self.may_skip_rounding, self.unrounded = False, set[str]()
        self._lines = [""]
        # The line that defines each value. The first stands for the arguments.
        self._places: dict[str, int] = {}
        self._arguments: list[str] = []
        self._weights: list[tuple[str, str, NDArray[Any]]] = []
        self._numbers = itertools.count()
        self._indices: dict[Extent | Atom, str] = {}
        self._unknown: set[Dim] = set()
        self._checked: set[tuple[str, Extent]] = set()

    def input(
        self, shape: Sequence[Extent | str | None], dtype: DType, *, constant: bool = False
    ) -> Tensor:
        """Adds an argument. None is a dynamic extent, and so is a name: equal names must agree."""
        name = f"%arg{len(self._arguments)}"
        extents = [
            symbol(f"{name[1:]}.{i}") if e is None else symbol(e) if isinstance(e, str) else e
            for i, e in enumerate(shape)
        ]
        type_ = tensor_type(extents, dtype)
        self._arguments.append(f"{name}: {type_}{' {convnd.constant}' * constant}{self._loc()}")
        for i, extent in enumerate(extents):
            if isinstance(extent, int):
                continue
            actual = self.emit(f"tensor.dim {name}, {self.index(i)} : {type_}")
            if isinstance(shape[i], Dim) or extent in self._indices:
                message = f"dimension {i} of {self.location or name[1:]} must be {extent}"
                self._assert("eq", actual, self.index(extent), message)
            else:
                self._bind(extent, actual)
        return Tensor.of(self, name, extents, dtype)

    def constant(self, array: NDArray[Any]) -> Tensor:
        dtype = dtype_of(array.dtype)
        type_ = tensor_type(array.shape, dtype)
        if array.size > _MAX_INLINE_ELEMENTS:
            name = f"%weight{len(self._weights)}"
            self._weights.append((name, type_, np.ascontiguousarray(array)))
        else:
            name = self.emit(f"arith.constant {_dense(array)} : {type_}")
        return Tensor.of(self, name, array.shape, dtype)

    def full(self, shape: Sequence[Extent], value: float | Dim, dtype: DType) -> Tensor:
        element = tabulate(self, [], lambda body, _: body.constant(value, dtype), dtype)
        return element.broadcast_to(shape)

    def finish(
        self,
        results: Sequence[Tensor],
        *,
        embed_weights: bool = False,
        overwrites: Mapping[int, int] | None = None,
    ) -> Module:
        """With `embed_weights` the text stands alone, and takes only the inputs.

        `overwrites` maps the position of a result to that of the input that it is stored in.
        """
        self.location = ""
        names = ", ".join(result.value for result in results)
        types = ", ".join(result.type for result in results)
        arguments, lines, blobs = list(self._arguments), [], []
        for name, type_, array in self._weights:
            if not embed_weights:
                arguments.append(f"{name}: {type_} {{convnd.constant}}")
            elif array.dtype == np.bool_:
                lines.append(f"{name} = arith.constant {_dense(array)} : {type_}")
            else:
                lines.append(f"{name} = arith.constant dense_resource<{name[1:]}> : {type_}")
                # A blob starts with its alignment.
                blobs.append(f'  {name[1:]}: "0x40000000{array.tobytes().hex()}"')
        lines += [*filter(None, self._lines), f"return {names} : {types}" if results else "return"]
        signature = ",\n                ".join(arguments)
        body = "\n".join(lines).replace("\n", "\n  ")
        marks = {i: f" {{convnd.overwrites = {to}}}" for i, to in (overwrites or {}).items()}
        marked = ", ".join(result.type + marks.get(i, "") for i, result in enumerate(results))
        header = f"func.func @main({signature}) -> ({marked}) attributes {{convnd.sums_taps}}"
        text = f"{header} {{\n  {body}\n}}\n"
        if blobs:
            text += "\n{-# dialect_resources: {builtin: {\n" + ",\n".join(blobs) + "\n}} #-}\n"
        return Module(text, [] if embed_weights else [array for _, _, array in self._weights])

    def fresh(self) -> str:
        return f"%{next(self._numbers)}"

    def emit(self, op: str, results: int = 1, after: str = "") -> str:
        """Appends an op, and returns its result. Of several, `NAME#0` is the first.

        An op whose only operand is `after` is put right after that value's definition.
        """
        name = self.fresh()
        count = f":{results}" if results > 1 else ""
        line = f"{name}{count} = {op}{self._loc()}"
        if after:
            place = self._places.get(after.partition("#")[0], 0)
            self._lines[place] += "\n" * bool(self._lines[place]) + line
        else:
            place = len(self._lines)
            self._lines.append(line)
        self._places[name] = place
        return name

    def empty(self, shape: Sequence[Extent], dtype: DType) -> str:
        sizes = ", ".join(self.index(e) for e in shape if isinstance(e, Dim))
        return self.emit(f"tensor.empty({sizes}) : {tensor_type(shape, dtype)}")

    def index(self, extent: Extent | Atom) -> str:
        """The SSA value of an extent."""
        if extent not in self._indices:
            self._indices[extent] = self._build_index(extent)
        return self._indices[extent]

    def unknown(self) -> Dim:
        """An extent that only its tensor can tell. Pass it to `define` once that exists."""
        extent = symbol(f"extent{self.fresh()[1:]}")
        self._unknown.add(extent)
        return extent

    def define(self, extent: Extent, x: Tensor, axis: int) -> None:
        if isinstance(extent, Dim) and extent in self._unknown:
            self._unknown.remove(extent)
            self._bind(extent, self.emit(f"tensor.dim {x.value}, {self.index(axis)} : {x.type}"))

    def _bind(self, extent: Dim, value: str) -> None:
        self._indices[extent] = self._indices[extent.terms[0][0][0]] = value

    def mixed(self, extents: Sequence[Extent]) -> str:
        """A list of literals and SSA values."""
        return f"[{', '.join(self.index(e) if isinstance(e, Dim) else str(e) for e in extents)}]"

    def require_equal(self, a: Extent, b: Extent, what: str) -> Extent:
        """Checks now if it can, else at run time, and returns the better known of the two."""
        if isinstance(a - b, int):
            if a != b:
                raise GraphError(f"{what} must be equal, but are {a} and {b}")
        else:
            self._check("eq", a - b, f"{what} must be equal")
        return b if isinstance(b, int) else a

    def require_natural(self, extent: Extent, message: str) -> None:
        if isinstance(extent, int) and extent < 0:
            raise GraphError(message)
        if not is_natural(extent):
            self._check("sge", extent, message)

    def _check(self, predicate: str, extent: Extent, message: str) -> None:
        if (predicate, extent) not in self._checked:
            self._checked.add((predicate, extent))
            message = f"{self.location}: {message}" if self.location else message
            self._assert(predicate, self.index(extent), self.index(0), message)

    def _assert(self, predicate: str, a: str, b: str, message: str) -> None:
        holds = self.emit(f"arith.cmpi {predicate}, {a}, {b} : index")
        self._lines.append(f"cf.assert {holds}, {quote(message)}")

    def _build_index(self, extent: Extent | Atom) -> str:
        def combine(op: str, values: Sequence[str]) -> str:
            result = values[0]
            for value in values[1:]:
                result = self.emit(f"arith.{op} {result}, {value} : index")
            return result

        if isinstance(extent, Atom):
            if not extent.operands:
                raise GraphError(f"no input has the extent {extent.name}")
            return combine(extent.name, [self.index(e) for e in extent.operands])
        if not isinstance(extent, Dim):
            return self.emit(f"arith.constant {extent} : index")
        terms = []
        for atoms, factor in extent.terms:
            factors = [self.index(factor)] if factor != 1 or not atoms else []
            terms.append(combine("muli", factors + [self.index(atom) for atom in atoms]))
        return combine("addi", terms)

    def _loc(self) -> str:
        return f" loc({quote(self.location)})" if self.location else ""


def _dense(array: NDArray[Any]) -> str:
    if array.size == 0:
        return "dense<>"
    if array.dtype == np.bool_:
        return f"dense<{str(array.tolist()).lower()}>"
    return f'dense<"0x{array.tobytes().hex()}">'
