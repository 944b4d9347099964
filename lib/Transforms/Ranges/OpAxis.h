// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Which range of each operand a range of an op's results needs, along one axis.
// Convolutions, pools, resizes, pads, slices and reshapes all differ only in
// their window.

#ifndef CONVND_LIB_TRANSFORMS_RANGES_OPAXIS_H
#define CONVND_LIB_TRANSFORMS_RANGES_OPAXIS_H

#include "ConvNd/Dialect/ConvNd/IR/WindowAxis.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Operation.h"

namespace mlir::convnd {

/// The indices from `begin` up to, but without, `end`.
struct Interval {
  int64_t size() const { return end - begin; }
  bool empty() const { return end <= begin; }
  /// The least interval that holds both.
  Interval hull(Interval other) const;
  Interval intersect(Interval other) const {
    return {std::max(begin, other.begin), std::min(end, other.end)};
  }

  int64_t begin = 0, end = 0;
};

/// How an op reads one tensor along an axis.
struct AxisRead {
  Value getTensor() const { return operand->get(); }
  /// The positions that one element stands for in the expanded input.
  int64_t getExpansion() const {
    return window.inputDilation * window.inputRepeat;
  }

  /// The positions of the expanded input that `results` meet.
  Interval getPositions(Interval results) const;
  /// The elements at those positions, of a tensor that has no ends.
  Interval getElements(Interval results) const;
  /// The elements that `results` need of the actual tensor, with those that its
  /// padding repeats. There is always at least one.
  Interval getNeeded(Interval results) const;

  /// Of the op itself, or of a `tensor.extract` in its body.
  OpOperand *operand;
  unsigned dim;
  WindowAxis window = {};
  int64_t taps = 1;
};

/// An axis along which an op can be computed in parts.
struct OpAxis {
  /// Whether the op reduces the axis, so that a part gives a partial result.
  bool reduces() const { return resultDims.empty(); }
  /// The extent that parts divide: the results', or else the reduced one.
  int64_t getExtent() const;
  /// Null for a tensor that each part needs whole.
  const AxisRead *find(const OpOperand *operand) const;

  Operation *op;
  /// The dimension of each result.
  SmallVector<unsigned, 1> resultDims;
  SmallVector<AxisRead, 2> reads;
  /// For a generic: its loop, and whether its body computes with that index.
  unsigned loop = 0;
  bool usesIndex = false;
};

/// Every such axis of `op`; none for an op that is not known.
SmallVector<OpAxis> getOpAxes(Operation *op);

/// The uses of the tensors whose elements `op` reads, in its body too.
SmallVector<OpOperand *> getTensorReads(Operation *op);

/// Whether `tensor` is a fill or a broadcast along `dim`, and so can be made in
/// any length.
bool isUniformAlong(Value tensor, unsigned dim);

inline int64_t getTensorExtent(Value tensor, unsigned dim) {
  return cast<ShapedType>(tensor.getType()).getDimSize(dim);
}

} // namespace mlir::convnd

#endif // CONVND_LIB_TRANSFORMS_RANGES_OPAXIS_H
