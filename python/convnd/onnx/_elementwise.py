# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Elementwise ops and casts."""

import math
import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

import onnx

from .. import _graph as G
from .._graph import Scalar
from .._graph import scalar as S
from ._node import Node, element_type, handles

_MATH = "Acos Acosh Asin Asinh Atan Atanh Cos Cosh Erf Exp Expm1 Log Log1p Sin Sinh Sqrt Tan Tanh"
_LARGEST_F8 = {"f8E4M3FN": 448.0, "f8E5M2": 57344.0}


def _sign(x: Scalar) -> Scalar:
    return S.where(x > 0, 1, S.where(x < 0, -1, x))


def _modulo(x: Scalar, y: Scalar) -> Scalar:
    rest = S.modulo(x, y)
    return S.call("copysign", rest, y) if G.is_float(x.dtype) else rest


def _shrink(x: Scalar, bias: float, lambd: float) -> Scalar:
    return S.where(x < -lambd, x + bias, S.where(x > lambd, x - bias, 0))


def _is_infinite(x: Scalar, detect_negative: int, detect_positive: int) -> Scalar:
    return x.equals(-math.inf) & bool(detect_negative) | x.equals(math.inf) & bool(detect_positive)


_UNARY: dict[str, Callable[..., Scalar]] = {
    "Abs": abs,
    "Neg": operator.neg,
    "Not": operator.invert,
    "BitwiseNot": operator.invert,
    "Ceil": S.ceil,
    "Floor": S.floor,
    "Round": S.round_even,
    "Sign": _sign,
    "Reciprocal": lambda x: 1 / x,
    "IsNaN": lambda x: x.differs(x),
    "IsInf": _is_infinite,
    "Relu": S.relu,
    "LeakyRelu": lambda x, alpha: S.leaky_relu(x, alpha),
    "ThresholdedRelu": lambda x, alpha: S.where(x > alpha, x, 0),
    "Elu": S.elu,
    "Celu": lambda x, alpha: S.where(x > 0, x, S.expm1(x / alpha) * alpha),
    "Selu": lambda x, alpha, gamma: S.elu(x, alpha) * gamma,
    "Gelu": lambda x, approximate: S.gelu(x, approximate == "tanh"),
    "Sigmoid": S.sigmoid,
    "HardSigmoid": lambda x, alpha, beta: S.hard_sigmoid(x, alpha, beta),
    "HardSwish": lambda x: x * S.hard_sigmoid(x),
    "Swish": lambda x, alpha: x * S.sigmoid(x * alpha),
    "Mish": lambda x: x * S.tanh(S.softplus(x)),
    "Softplus": S.softplus,
    "Softsign": lambda x: x / (abs(x) + 1),
    "Shrink": _shrink,
}
_BINARY: dict[str, Callable[[Scalar, Scalar], Scalar]] = {
    **dict.fromkeys(("Add", "Sum", "Mean"), operator.add),
    **dict.fromkeys(("And", "BitwiseAnd"), operator.and_),
    **dict.fromkeys(("Or", "BitwiseOr"), operator.or_),
    **dict.fromkeys(("Xor", "BitwiseXor"), operator.xor),
    "Sub": operator.sub,
    "Mul": operator.mul,
    "Div": operator.truediv,
    "Mod": _modulo,
    "Max": S.maximum,
    "Min": S.minimum,
    "Equal": Scalar.equals,
    "Less": operator.lt,
    "LessOrEqual": operator.le,
    "Greater": operator.gt,
    "GreaterOrEqual": operator.ge,
    "PRelu": S.leaky_relu,
}


@handles(*_MATH.split())
def _math(node: Node) -> G.Tensor:
    x = node[0]
    return G.apply(lambda v: S.call(node.proto.op_type.lower(), v), x, dtype=x.dtype)


@handles(*_UNARY)
def _unary(node: Node) -> G.Tensor:
    """Passes each attribute of the op's latest form by name."""
    op, x = node.proto.op_type, node[0]
    options = {}
    for name, attribute in onnx.defs.get_schema(op).attributes.items():
        default = onnx.helper.get_attribute_value(attribute.default_value)
        options[name] = node.attribute(name, default)
    dtype = "i1" if op.startswith("Is") else x.dtype
    return G.apply(lambda v: _UNARY[op](v, **options), x, dtype=dtype)


@handles(*_BINARY)
def _binary(node: Node) -> G.Tensor:
    op, operands = node.proto.op_type, [node[i] for i in range(len(node.inputs))]
    if len({x.dtype for x in operands}) > 1:
        raise ValueError("the operands must have one element type")
    # Before opset 7 a broadcast could start at any axis, and a slope was for each channel.
    rank = operands[0].rank
    if node.attribute("axis") is not None and node.attribute("broadcast"):
        operands[1] = operands[1].per_channel(rank, operands[0].axis(node.attribute("axis")))
    elif op == "PRelu" and node.opset < 7 and operands[1].rank == 1:
        operands[1] = operands[1].per_channel(rank)

    def element(*values: Scalar) -> Scalar:
        result = reduce(operator.mod if node.attribute("fmod") else _BINARY[op], values)
        return result / len(values) if op == "Mean" else result

    return G.apply(element, *operands)


@handles("Pow")
def _pow(node: Node) -> G.Tensor:
    x = node[0]
    y = G.apply(operator.pow, x, node.operand(1), dtype=x.dtype)
    return y.unsqueeze(range(len(node.value(1).shape) - y.rank))


@handles("Where")
def _where(node: Node) -> G.Tensor:
    return G.apply(S.where, node[0], node[1], node[2])


@handles("Clip")
def _clip(node: Node) -> G.Tensor:
    bounds: list[Any] = [
        node.operand(i) if node.has(i) else node.attribute(name)
        for i, name in ((1, "min"), (2, "max"))
    ]
    return G.apply(S.clamp, node[0], *bounds)


def saturate(x: Scalar, dtype: G.DType, node: Node) -> Scalar:
    if dtype in _LARGEST_F8 and node.attribute("saturate", 1):
        return S.clamp(x, -_LARGEST_F8[dtype], _LARGEST_F8[dtype])
    return x


@handles("Cast", "CastLike")
def _cast(node: Node) -> G.Tensor:
    x, to = node[0], node.attribute("to")
    if isinstance(to, str):
        to = onnx.TensorProto.DataType.Value(to)
    dtype = node[1].dtype if to is None else element_type(to)
    return x if dtype == x.dtype else G.apply(lambda v: saturate(v, dtype, node), x, dtype=dtype)
