# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Evaluates nodes on small constants and on extents, which is how models compute shapes."""

import operator
import re
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator

from .. import _graph as G
from ._node import Array, Node, array_of

#: Larger constants are left to the compiler, which computes on them once, when they are bound.
MAX_ELEMENTS = 256

# The operands that each op only moves around.
_MOVED = {
    **dict.fromkeys(("Gather", "Slice", "Split", "Transpose"), slice(1)),
    **dict.fromkeys(("Flatten", "Reshape", "Squeeze", "Unsqueeze"), slice(1)),
    "Concat": slice(None),
    "Where": slice(1, None),
}
# What the rest of the importer must see, and what can be far larger than its operands.
_NEVER = ("Constant", "ConstantOfShape", "Expand", "Identity", "Range", "Shape", "Size")
_GROWING = ("Pad", "Tile")
# Layers, which compute no shapes. ONNX's reference has faults in them, and ignores older opsets.
_LAYERS = re.compile(
    "Conv|Pool|Normalization|LRN|Softmax|Resize|Upsample|[Qq]uantize|QLinear|QGemm|Integer|PRelu|Dropout"
    "|SumSquare"
)


class _Undecided(Exception):
    pass


def _less(a: G.Extent, b: G.Extent) -> bool:
    if G.is_natural(b - a - 1) or G.is_natural(a - b):
        return G.is_natural(b - a - 1)
    raise _Undecided


def _equal(a: G.Extent, b: G.Extent) -> bool:
    if a == b or G.is_natural(a - b - 1) or G.is_natural(b - a - 1):
        return a == b
    raise _Undecided


def _truncating_divide(a: G.Extent, b: G.Extent) -> G.Extent:
    if b == 0 or not G.is_natural(b):
        raise _Undecided
    return a // b if G.is_natural(a) else G.max_extent(a, 0) // b - G.max_extent(-a, 0) // b


_ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "Add": operator.add,
    "Sub": operator.sub,
    "Mul": operator.mul,
    "Div": _truncating_divide,
    "Mod": operator.mod,
    "Min": G.min_extent,
    "Max": G.max_extent,
}
_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "Equal": _equal,
    "Less": _less,
    "Greater": lambda a, b: _less(b, a),
    "LessOrEqual": lambda a, b: not _less(b, a),
    "GreaterOrEqual": lambda a, b: not _less(a, b),
}


def _evaluate(node: Node, inputs: list[Array]) -> list[Array] | None:
    proto = onnx.NodeProto()
    proto.CopyFrom(node.proto)
    proto.domain = ""
    proto.input[:] = [f"x{i}" if name else "" for i, name in enumerate(proto.input)]
    for axes in (a.ints for a in proto.attribute if proto.op_type.endswith("queeze")):
        # The reference applies this attribute's axes one by one, which is right only in order.
        rank = inputs[0].ndim + len(axes) * (proto.op_type == "Unsqueeze")
        axes[:] = sorted(axis + rank * (axis < 0) for axis in axes)
    untyped = onnx.helper.make_empty_tensor_value_info
    names = [name for name in proto.input if name]
    graph = onnx.helper.make_graph(
        [proto], "fold", [*map(untyped, names)], [*map(untyped, filter(None, proto.output))]
    )
    try:
        with np.errstate(all="ignore"):
            evaluator = ReferenceEvaluator(graph, opsets={"": node.opset})
            results = evaluator.run(None, dict(zip(names, inputs, strict=True)))
    except Exception:  # The op's handler then compiles it, or says what is wrong.
        return None
    return [np.asarray(result) for result in results]


def _move(node: Node, inputs: list[Array]) -> list[Array] | None:
    """Moves each element's number instead of the element."""
    elements: list[Any] = []
    for i in range(len(inputs))[_MOVED[node.proto.op_type]]:
        first = len(elements)
        elements += inputs[i].ravel().tolist()
        inputs[i] = np.arange(first, len(elements)).reshape(inputs[i].shape)
    results = None if any(x.dtype == object for x in inputs) else _evaluate(node, inputs)
    return results and [array_of(np.array(elements, object)[result]) for result in results]


def _compute(node: Node, inputs: list[Array]) -> Array:
    op, x = node.proto.op_type, inputs[0]
    objects = [array.astype(object) for array in inputs]
    if op in _ARITHMETIC and not node.attribute("fmod"):
        return array_of(reduce(np.frompyfunc(_ARITHMETIC[op], 2, 1), objects))
    if op in _COMPARISONS:
        return np.array(np.frompyfunc(_COMPARISONS[op], 2, 1)(*objects), np.bool_)
    if op == "Neg":
        return array_of(-x)
    if op == "Abs":
        return array_of(np.frompyfunc(G.max_extent, 2, 1)(x, -x))
    if op == "Cast" and node.attribute("to") == onnx.TensorProto.INT64:
        return x
    if op == "ReduceProd" and x.ndim == 1 and not node.attribute("noop_with_empty_axes"):
        return array_of(G.product(x)).reshape([1] * node.attribute("keepdims", 1))
    raise _Undecided


def fold(node: Node) -> list[Array] | None:
    """The node's results, if they follow from what is known while importing."""
    op, given = node.proto.op_type, [x for x in node.inputs if x is not None]
    inputs = [x for x in given if isinstance(x, np.ndarray) and x.size <= MAX_ELEMENTS]
    if len(inputs) < len(given) or op in _NEVER or op in _GROWING and inputs[0].ndim > 1:
        return None
    if _LAYERS.search(op):
        return None
    if all(x.dtype != object for x in inputs):
        return _evaluate(node, inputs)
    if op in _MOVED:
        return _move(node, inputs)
    try:
        return [_compute(node, inputs)]
    except _Undecided:
        return None
