# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Casts between floats and the integers that stand for them, in upstream's `quant` dialect."""

from dataclasses import dataclass

from .dtypes import DType, GraphError, bits, is_unsigned, signless
from .tensor import Tensor, tensor_type


@dataclass(frozen=True)
class Uniform:
    """An integer `q` stands for `(q - zero_point) * scale`.

    There is one of each, or one for each slice along `axis`. Scales are positive and finite.
    """

    storage: DType
    expressed: DType
    scales: tuple[float, ...]
    zero_points: tuple[int, ...]
    axis: int | None = None

    def spell(self, x: Tensor) -> str:
        """The quantised type of the value that `x` is a view of."""
        storage = f"{'u' if is_unsigned(self.storage) else 'i'}{bits(self.storage)}"
        pairs = ", ".join(
            f"{scale:.16e}:{zero}" if zero else f"{scale:.16e}"
            for scale, zero in zip(self.scales, self.zero_points, strict=True)
        )
        parameters = f", {pairs}"
        if self.axis is not None:
            extent = x.shape[x.axis(self.axis)]
            if isinstance(extent, int) and extent != len(self.scales):
                raise GraphError(f"{extent} slices cannot have {len(self.scales)} scales")
            x.graph.require_equal(extent, len(self.scales), "the slices and their scales")
            parameters = f":{x.dims[self.axis]}, {{{pairs}}}"
        return tensor_type(x.base_shape, f"!quant.uniform<{storage}:{self.expressed}{parameters}>")


def _cast(x: Tensor, steps: list[tuple[str, str]], dtype: DType) -> Tensor:
    """Each step is an op, and the type that it gives."""
    value, have = x.base, x.base_type
    for op, want in steps:
        if have != want:
            value, have = x.graph.emit(f"{op} {value} : {have} to {want}"), want
    return Tensor(x.graph, x.shape, dtype, value, x.base_shape, x.dims)


def quantize(x: Tensor, uniform: Uniform) -> Tensor:
    """Rounds to even, and saturates."""
    x = x.whole()
    steps = [
        ("quant.qcast", uniform.spell(x)),
        ("quant.scast", tensor_type(x.base_shape, signless(uniform.storage))),
        ("tensor.bitcast", tensor_type(x.base_shape, uniform.storage)),
    ]
    return _cast(x, steps, uniform.storage)


def dequantize(x: Tensor, uniform: Uniform) -> Tensor:
    x = x.whole()
    steps = [
        ("tensor.bitcast", tensor_type(x.base_shape, signless(uniform.storage))),
        ("quant.scast", uniform.spell(x)),
        ("quant.dcast", tensor_type(x.base_shape, uniform.expressed)),
    ]
    return _cast(x, steps, uniform.expressed)
