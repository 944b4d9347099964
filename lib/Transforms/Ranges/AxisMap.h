// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Follows an axis through a function with static shapes.

#ifndef CONVND_LIB_TRANSFORMS_RANGES_AXISMAP_H
#define CONVND_LIB_TRANSFORMS_RANGES_AXISMAP_H

#include "OpAxis.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::convnd {

/// The axis along which each op is computed in parts. An op that it leaves out
/// is computed whole.
class AxisMap {
public:
  const OpAxis *lookup(Operation *op) const { return axes.lookup(op); }
  /// The dimension along which `tensor` is made in parts, if it is.
  std::optional<unsigned> getDim(Value tensor) const;
  /// Whether a part of `user` can read a part of the operand as that was made.
  bool passesParts(Operation *user, OpOperand *operand) const;
  /// Keeps only the axes that `keeps` accepts.
  AxisMap filter(function_ref<bool(const OpAxis &)> keeps) const;

private:
  friend class FunctionAxes;
  DenseMap<Operation *, const OpAxis *> axes;
};

/// The axes of all ops of a function. It must outlive the maps that it gives.
class FunctionAxes {
public:
  explicit FunctionAxes(func::FuncOp function);

  ArrayRef<Operation *> getOps() const { return ops; }
  /// As `getTensorReads`.
  ArrayRef<OpOperand *> getReads(Operation *op) const {
    return nodes.at(op).reads;
  }
  /// Whether `op` only prepares weights, once and outside the workspace.
  bool isSetup(Operation *op) const { return nodes.at(op).isSetup; }
  /// Whether `op` is a small slice that later layers read, as a cache of the
  /// last frames is. As a view, it would keep all of its source alive.
  bool outlivesSource(Operation *op) const {
    return nodes.at(op).outlivesSource;
  }

  /// Spreads a dimension of `tensor` to the ops before and after it. Layers
  /// that it does not reach, as behind attention, take their longest axis.
  AxisMap follow(Value tensor, unsigned dim) const;
  /// One map for each axis of the largest layer.
  SmallVector<AxisMap> listChoices() const;

private:
  void findLastingSlices();
  void spread(AxisMap &map, const OpAxis &seed) const;
  void cover(AxisMap &map) const;

  struct Node {
    SmallVector<OpAxis> axes;
    SmallVector<OpOperand *> reads;
    bool isSetup = false, outlivesSource = false;
  };
  Block *body;
  SmallVector<Operation *> ops;
  DenseMap<Operation *, Node> nodes;
  /// The convolutions, or else all ops with an axis. The largest comes first.
  SmallVector<Operation *> layers;
};

/// 0 for a value that is no tensor.
int64_t getTensorBytes(Value value);

/// The size of the largest tensor that has the axis.
int64_t getLargestBytes(const OpAxis &axis);

/// Fails with an error that starts with `feature`, unless the function is one
/// block and all its tensors have static shapes.
LogicalResult requireStatic(func::FuncOp function, StringRef feature);

} // namespace mlir::convnd

#endif // CONVND_LIB_TRANSFORMS_RANGES_AXISMAP_H
