# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Counts the work of convolutions and matrix products, which is what a model's floor is made of."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch

from ._strides import get_example

aten = torch.ops.aten


class Product(NamedTuple):
    operations: int
    # Those of its two operands and its result.
    elements: int
    is_depthwise: bool = False


def _count(shape: Sequence[Any]) -> int:
    return int(math.prod(map(get_example, shape)))


def count_product(op: Any, arguments: Sequence[Any], y: Any) -> Product | None:
    """Takes real or traced tensors. Gives None for any other op."""
    if op is aten.convolution.default:
        x, w, is_transposed, groups = arguments[0], arguments[1], arguments[6], arguments[8]
        shape = (*(x if is_transposed else y).shape, *w.shape[1:])
        is_depthwise = groups > 1 and _count(w.shape[1:2]) == 1
    elif op in (aten.mm.default, aten.addmm.default, aten.bmm.default):
        x, w = arguments[-2:]
        shape, is_depthwise = (*y.shape, w.shape[-2]), False
    else:
        return None
    return Product(2 * _count(shape), sum(_count(t.shape) for t in (x, w, y)), is_depthwise)
