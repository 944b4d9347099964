# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Builds MLIR text from symbolic tensors, for every front end.

    g = Graph()
    x = g.input([None, 3, 224, 224], "f32")
    y = apply(scalar.relu, conv(x, g.constant(weights), padding=[(1, 1)] * 2))
    module = g.finish([y.permute([0, 2, 3, 1])])

Dimensions are in PyTorch's order. Permuting, broadcasting and adding or dropping a dimension of
extent 1 give views, which end up in layouts and indexing maps.
"""

from . import scalar
from .dims import Dim, Extent, is_natural, max_extent, min_extent, product
from .dtypes import DType, GraphError, compute_type, dtype_of, is_float, numpy_dtype
from .gradients import max_pool_indices, pool_gradient, resize_gradient
from .graph import Graph, Module
from .lookups import gather, gather_elements, index, pad, slice_axis
from .products import conv, conv_filter_gradient, conv_transpose, matmul
from .quantized import Uniform, dequantize, quantize
from .reductions import (
    batch_norm,
    group_norm,
    layer_norm,
    mean,
    moments,
    normalize,
    reduce,
    softmax,
)
from .scalar import Scalar
from .shapes import before_reshape, concat, reshape
from .spatial import global_pool, pool, resize, scaled_extent
from .tensor import Tensor, apply, broadcast_shapes, tabulate
from .unreshape import convert, pointwise

__all__ = [
    "DType",
    "Dim",
    "Extent",
    "Graph",
    "GraphError",
    "Module",
    "Scalar",
    "Tensor",
    "Uniform",
    "apply",
    "batch_norm",
    "before_reshape",
    "broadcast_shapes",
    "compute_type",
    "concat",
    "conv",
    "conv_filter_gradient",
    "conv_transpose",
    "convert",
    "dequantize",
    "dtype_of",
    "gather",
    "gather_elements",
    "global_pool",
    "group_norm",
    "index",
    "is_float",
    "is_natural",
    "layer_norm",
    "matmul",
    "max_extent",
    "max_pool_indices",
    "mean",
    "min_extent",
    "moments",
    "normalize",
    "numpy_dtype",
    "pad",
    "pointwise",
    "pool",
    "pool_gradient",
    "product",
    "quantize",
    "reduce",
    "reshape",
    "resize",
    "resize_gradient",
    "scalar",
    "scaled_extent",
    "slice_axis",
    "softmax",
    "tabulate",
]
