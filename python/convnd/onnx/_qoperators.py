# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""The ops of ONNX Runtime's QOperator form. Each is a float op between casts, as in QDQ form."""

from collections.abc import Sequence

import numpy as np
import onnx

from .. import _graph as G
from ._node import HANDLERS, Node, Value, handles
from ._quantization import Parameters, dequantize, quantize
from ._windows import convolve_quantized, multiply_quantized

_PREFIX = "com.microsoft.QLinear"


def _floats(node: Node, index: int, axis: int = 1) -> G.Tensor:
    """Input `index`, whose scale and zero point follow it."""
    return dequantize(node[index], Parameters.of(node, index + 1, axis), "f32")


def _compute(node: Node, op: str, inputs: Sequence[Value | None], opset: int = 0) -> G.Tensor:
    """The float op `op`, with the attributes of `node`."""
    proto = onnx.NodeProto(op_type=op, attribute=node.proto.attribute, output=node.proto.output)
    result = HANDLERS[op](Node(proto, opset or node.opset, node.graph, inputs))
    assert isinstance(result, G.Tensor)
    return result


def _bias(node: Node, index: int, scales: tuple[int, int]) -> G.Tensor | None:
    """Integers in units of the product of two scales."""
    if not node.has(index):
        return None
    factors = [node[i] if G.product(node[i].shape) != 1 else G.reshape(node[i], []) for i in scales]
    return G.apply(lambda v, a, b: v.to("f32") * (a * b), node[index], *factors, dtype="f32")


def _are_constant(node: Node, *indices: int) -> bool:
    """Whether the scales at `indices`, and their zero points, can be part of a type."""
    values = [node.value(i + j) for i in indices for j in (0, 1)]
    return all(isinstance(v, np.ndarray) and v.ndim < 2 for v in values) and all(
        node.value(i).dtype == np.float32 for i in indices
    )


def _order_channels_first(node: Node) -> list[int]:
    axes = list(range(node[0].rank))
    return [0, axes[-1], *axes[1:-1]] if node.attribute("channels_last") else axes


@handles("QLinearConv", f"{_PREFIX}Conv")
def _conv(node: Node) -> G.Tensor:
    order = _order_channels_first(node)
    node.inputs = [node[0].permute(order), *node.inputs[1:]]
    if not _are_constant(node, 1, 4, 6):
        return convolve_quantized(node).unpermute(order)
    y = _compute(node, "Conv", [_floats(node, 0), _floats(node, 3, 0), _bias(node, 8, (1, 4))])
    return quantize(node, y.unpermute(order), Parameters.of(node, 6), "ui8")


@handles("QLinearMatMul")
def _matmul(node: Node) -> G.Tensor:
    is_layer = node[3].rank == 2 and G.product(node.value(1).shape) == 1
    if not is_layer or not _are_constant(node, 1, 4, 6):
        return multiply_quantized(node)
    y = G.matmul(_floats(node, 0), _floats(node, 3))
    return quantize(node, y, Parameters.of(node, 6), "ui8")


@handles("com.microsoft.QGemm")
def _gemm(node: Node) -> G.Tensor:
    """Here `alpha` scales the bias too, and with no scale for it the result is of floats."""
    a, b = _floats(node, 0), _floats(node, 3, 0 if node.attribute("transB") else 1)
    a, b = (
        x.transpose(0, 1) if node.attribute(f"trans{n}") else x for x, n in ((a, "A"), (b, "B"))
    )
    y = G.matmul(a, b, _bias(node, 6, (1, 4)))
    if (alpha := node.attribute("alpha", 1.0)) != 1:
        y *= alpha
    return quantize(node, y, Parameters.of(node, 7), node[0].dtype) if node.has(7) else y


def _float_op(node: Node) -> str:
    return node.proto.op_type.removeprefix("QLinear")


@handles(f"{_PREFIX}Add", f"{_PREFIX}Mul")
def _binary(node: Node) -> G.Tensor:
    y = _compute(node, _float_op(node), [_floats(node, 0), _floats(node, 3)])
    return quantize(node, y, Parameters.of(node, 6), node[0].dtype)


@handles(
    *(
        _PREFIX + op
        for op in ("AveragePool", "GlobalAveragePool", "LeakyRelu", "Sigmoid", "Softmax")
    )
)
def _unary(node: Node) -> G.Tensor:
    order = _order_channels_first(node)
    x = _floats(node, 0).permute(order)
    y = _compute(node, _float_op(node), [x], node.attribute("opset", 0)).unpermute(order)
    return quantize(node, y, Parameters.of(node, 3), node[0].dtype)


@handles(f"{_PREFIX}Concat")
def _concat(node: Node) -> G.Tensor:
    y = _compute(node, "Concat", [_floats(node, i) for i in range(2, len(node.inputs), 3)])
    return quantize(node, y, Parameters.of(node, 0), node[2].dtype)


@handles(f"{_PREFIX}Where")
def _where(node: Node) -> G.Tensor:
    y = _compute(node, "Where", [node[0], _floats(node, 1), _floats(node, 4)])
    return quantize(node, y, Parameters.of(node, 7), node[1].dtype)
