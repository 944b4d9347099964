// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Builds a range of an op's results from ranges of its operands.
//
// TilingInterface takes offsets that are known only at run time, and so must
// copy each halo with its padding. Here they are numbers, so a part is the same
// op with other padding, and keeps its kernels and its fusions.

#ifndef CONVND_LIB_TRANSFORMS_RANGES_PARTS_H
#define CONVND_LIB_TRANSFORMS_RANGES_PARTS_H

#include "OpAxis.h"
#include "mlir/IR/Builders.h"

namespace mlir::convnd {

/// A tensor that holds a range of another along one dimension. If its extent
/// there is dynamic, `range` describes the shortest that it can be.
struct Part {
  /// Cuts the ends off. `wanted` must lie within the range.
  Part crop(ImplicitLocOpBuilder &b, Interval wanted) const;

  Value tensor;
  unsigned dim = 0;
  Interval range;
};

/// The type of `tensor`, with another extent along `dim`.
RankedTensorType withExtent(Value tensor, unsigned dim, int64_t extent);

/// A range of a tensor that exists whole, or that `isUniformAlong` accepts.
Part takePart(ImplicitLocOpBuilder &b, Value whole, unsigned dim,
              Interval range);

/// A uniform tensor, with `size` as its extent along `dim`.
Value buildUniform(ImplicitLocOpBuilder &b, Value tensor, unsigned dim,
                   OpFoldResult size);

/// Builds `range` of each result, whose extent is `size`. `operands` has a part
/// for each of the axis's reads, with just the elements that it needs; the op
/// pads whatever they lack. If the axis is reduced, this gives partial results.
SmallVector<Value> buildPart(ImplicitLocOpBuilder &b, const OpAxis &axis,
                             ArrayRef<Part> operands, Interval range,
                             OpFoldResult size);

/// Gives a partial result a first dimension of extent 1, to be joined along.
Value buildStackable(ImplicitLocOpBuilder &b, Value partial);

/// The results of an op that reduces `axis`. `stacks` holds each of its partial
/// results, and `sizes` the number of elements behind each.
SmallVector<Value> mergePartials(ImplicitLocOpBuilder &b, const OpAxis &axis,
                                 ValueRange stacks, ArrayRef<int64_t> sizes);

} // namespace mlir::convnd

#endif // CONVND_LIB_TRANSFORMS_RANGES_PARTS_H
