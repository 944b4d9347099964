# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""QuantizeLinear and its kin. With constant parameters they become the compiler's own casts."""

from dataclasses import dataclass

import numpy as np
import onnx

from .. import _graph as G
from .._graph import Scalar
from .._graph import scalar as S
from ._elementwise import saturate
from ._node import Node, Unsupported, Value, element_type, handles, to_tensor


def round_to(x: Scalar, zero: Scalar | float, dtype: G.DType) -> Scalar:
    """Rounds what has already been divided by its scale."""
    limits = np.iinfo(G.numpy_dtype(dtype))
    return S.clamp(S.round_even(x) + zero, int(limits.min), int(limits.max))


@dataclass(frozen=True)
class Parameters:
    """A scale and a zero point: for the tensor, each slice along an axis, or each block."""

    scale: Value
    zero: Value | None = None
    axis: int = 1
    block: int = 0

    @staticmethod
    def of(node: Node, index: int, axis: int = 1, block: int = 0) -> "Parameters":
        """The scale is input `index`, and any zero point follows it."""
        zero = node.value(index + 1) if node.has(index + 1) else None
        return Parameters(node.value(index), zero, axis, block)

    def as_uniform(self, x: G.Tensor, storage: G.DType) -> G.Uniform | None:
        """None unless a type of the `quant` dialect can hold them."""
        scale, zero = self.scale, np.zeros((), int) if self.zero is None else self.zero
        if not isinstance(scale, np.ndarray) or not isinstance(zero, np.ndarray) or self.block:
            return None
        if storage not in ("i8", "ui8") or scale.dtype not in (np.float32, np.float16):
            return None
        if (
            zero.size not in (1, scale.size)
            or not scale.size
            or scale.size not in (1, *scale.shape)
        ):
            return None
        if not np.all(np.isfinite(scale) & (scale > 0)):
            return None
        zeros = np.broadcast_to(zero.ravel(), scale.size).tolist()
        axis = x.axis(self.axis) if scale.size > 1 else None
        scales = scale.ravel().tolist()
        return G.Uniform(storage, G.dtype_of(scale.dtype), tuple(scales), tuple(zeros), axis)

    def spread(self, x: G.Tensor) -> list[G.Tensor | float]:
        """The two as operands of an elementwise op on `x`."""
        return [self._spread(self.scale, x), 0 if self.zero is None else self._spread(self.zero, x)]

    def _spread(self, given: Value, x: G.Tensor) -> G.Tensor | float:
        if isinstance(given, np.ndarray) and given.size == 1:
            return given.item() if given.dtype.kind in "iu" else float(given.item())
        value = to_tensor(x.graph, given)
        if G.product(value.shape) == 1:
            return G.reshape(value, [])
        axis = x.axis(self.axis)
        if not self.block:
            return value.per_channel(x.rank, axis)
        blocks = G.tabulate(x.graph, [x.shape[axis]], lambda _, at: at[0] / self.block, "i64")
        return G.gather(value, blocks, axis)


def _dtype(value: Value) -> G.DType:
    if isinstance(value, G.Tensor):
        return value.dtype
    return element_type(onnx.helper.np_dtype_to_tensor_dtype(value.dtype))


def quantize(node: Node, x: G.Tensor, parameters: Parameters, default: G.DType) -> G.Tensor:
    """The result is of the zero point's type, or without one of `default`."""
    dtype = default if parameters.zero is None else _dtype(parameters.zero)
    code = node.attribute("precision")
    precision = element_type(code) if code else _dtype(parameters.scale)
    if not G.is_float(precision):
        raise Unsupported("an integer scale")
    uniform = parameters.as_uniform(x, dtype)
    if uniform and x.dtype == uniform.expressed == precision == "f32":
        return G.quantize(x, uniform)

    def element(v: Scalar, scale: Scalar | float, zero: Scalar | float) -> Scalar:
        v = (v.to("f32") / scale).to(precision).to("f32")
        return saturate(v + zero, dtype, node) if G.is_float(dtype) else round_to(v, zero, dtype)

    return G.apply(element, x, *parameters.spread(x), dtype=dtype)


def dequantize(x: G.Tensor, parameters: Parameters, dtype: G.DType = "") -> G.Tensor:
    dtype = dtype or _dtype(parameters.scale)
    if parameters.zero is not None and _dtype(parameters.zero) != x.dtype:
        raise ValueError("the zero point must have the type of its tensor")
    uniform = parameters.as_uniform(x, x.dtype)
    if uniform and uniform.expressed == dtype:
        return G.dequantize(x, uniform)
    return G.apply(lambda v, s, z: (v.to("f32") - z) * s, x, *parameters.spread(x), dtype=dtype)


def _own_parameters(node: Node) -> Parameters:
    return Parameters.of(node, 1, node.attribute("axis", 1), node.attribute("block_size", 0))


@handles("QuantizeLinear", "com.microsoft.QuantizeLinear")
def _quantize(node: Node) -> G.Tensor:
    code = node.attribute("output_dtype") or onnx.TensorProto.UINT8
    return quantize(node, node[0], _own_parameters(node), element_type(code))


@handles("DequantizeLinear", "com.microsoft.DequantizeLinear")
def _dequantize(node: Node) -> G.Tensor:
    code = node.attribute("output_dtype")
    return dequantize(node[0], _own_parameters(node), element_type(code) if code else "")


@handles("DynamicQuantizeLinear")
def _quantize_dynamically(node: Node) -> list[G.Tensor]:
    x = node[0]
    low, high = (G.reduce(kind, x, range(x.rank)) for kind in ("min", "max"))
    low = G.apply(S.minimum, low, 0)
    span = G.apply(S.relu, high) - low
    scale = G.apply(lambda v: S.where(v > 0, v / 255, 1), span)
    zero = G.apply(lambda v, s: round_to(-v / s, 0, "ui8"), low, scale, dtype="ui8")
    y = G.apply(lambda v, s, z: round_to(v / s, z, "ui8"), x, scale, zero, dtype="ui8")
    return [y, scale, zero]
