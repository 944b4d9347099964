# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""One node as its handler sees it, and the table of handlers."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np
import onnx
from numpy.typing import NDArray

from .. import _graph as G

#: An array is known while importing. One of dtype object is of int64 extents, some dynamic.
Array: TypeAlias = NDArray[Any]
Value: TypeAlias = G.Tensor | Array


class Unsupported(Exception):
    """A valid use of an op that has no translation."""


class NotKnown(Exception):
    """A handler needs the elements of the value `name` or, with no name, static extents."""

    def __init__(self, name: str = "") -> None:
        self.name = name


def element_type(code: int) -> G.DType:
    try:
        return G.dtype_of(onnx.helper.tensor_dtype_to_np_dtype(code))
    except (G.GraphError, KeyError):
        name = next((k for k, v in onnx.TensorProto.DataType.items() if v == code), code)
        raise Unsupported(f"the element type {name}") from None


def array_of(extents: Any) -> Array:
    """An int64 array if no extent is dynamic."""
    array = np.array(extents, dtype=object)
    return array if any(isinstance(e, G.Dim) for e in array.flat) else array.astype(np.int64)


def to_tensor(graph: G.Graph, value: Value) -> G.Tensor:
    if isinstance(value, G.Tensor):
        return value
    if value.dtype != object:
        element_type(onnx.helper.np_dtype_to_tensor_dtype(value.dtype))
        return graph.constant(value)
    if not all(isinstance(e, int | G.Dim) for e in value.flat):
        raise Unsupported("the element type STRING")
    return G.reshape(G.concat([graph.full([1], e, "i64") for e in value.flat], 0), value.shape)


class Node:
    def __init__(
        self, proto: onnx.NodeProto, opset: int, graph: G.Graph, inputs: Sequence[Value | None]
    ) -> None:
        self.proto, self.opset, self.graph, self.inputs = proto, opset, graph, inputs
        self._attributes = {a.name: onnx.helper.get_attribute_value(a) for a in proto.attribute}

    def __getitem__(self, index: int) -> G.Tensor:
        return to_tensor(self.graph, self.value(index))

    def has(self, index: int) -> bool:
        return index < len(self.inputs) and self.inputs[index] is not None

    def wants(self, output: int) -> bool:
        return output < len(self.proto.output) and bool(self.proto.output[output])

    def value(self, index: int) -> Value:
        value = self.inputs[index] if self.has(index) else None
        if value is None:
            raise ValueError(f"input {index} is missing")
        return value

    def optional(self, index: int) -> G.Tensor | None:
        return self[index] if self.has(index) else None

    def operand(self, index: int) -> G.Tensor | float:
        """A constant with one element becomes a number, and so a literal in the kernel."""
        value = self.value(index)
        if isinstance(value, np.ndarray) and value.size == 1 and value.dtype != object:
            return value.item() if value.dtype.kind in "biu" else float(value.item())
        return self[index]

    def attribute(self, name: str, default: Any = None) -> Any:
        value = self._attributes.get(name, default)
        return value.decode(errors="replace") if isinstance(value, bytes) else value

    def extents(self, name: str, index: int, default: Any = None) -> Any:
        """A list that older opsets keep in an attribute, and newer ones in an input."""
        if name in self._attributes or not self.has(index):
            return self.attribute(name, default)
        value = self.value(index)
        if isinstance(value, G.Tensor):
            raise NotKnown(self.proto.input[index])
        return value.ravel().tolist()

    def numbers(self, name: str, index: int, default: Any = None) -> Any:
        """As `extents`, but none may be dynamic."""
        values = self.extents(name, index, default)
        return static(values) if isinstance(values, list) else values


def static(extents: Sequence[G.Extent]) -> list[int]:
    if any(isinstance(e, G.Dim) for e in extents):
        raise NotKnown
    return [e for e in extents if not isinstance(e, G.Dim)]


Handler: TypeAlias = Callable[[Node], Value | Sequence[Value]]
_H = TypeVar("_H", bound=Handler)
HANDLERS: dict[str, Handler] = {}


def handles(*names: str) -> Callable[[_H], _H]:
    def register(handler: _H) -> _H:
        HANDLERS.update(dict.fromkeys(names, handler))
        return handler

    return register
