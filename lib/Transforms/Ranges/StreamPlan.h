// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// When each element of a network's tensors is computed, as its input arrives.
//
// A frame is `period` elements of the input, and gives `rate` elements of a
// tensor. After `k` frames, that is known up to `k * rate - delay`. So every
// frame looks alike, and the first ones give elements at negative positions,
// which stand for nothing.

#ifndef CONVND_LIB_TRANSFORMS_RANGES_STREAMPLAN_H
#define CONVND_LIB_TRANSFORMS_RANGES_STREAMPLAN_H

#include "SignalLengths.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::convnd {

/// A tensor that has the axis.
struct Signal {
  /// The positions that the first frame gives.
  Interval getFrame() const { return {-delay, rate - delay}; }

  unsigned dim = 0;
  /// Where each signal of a batch has been followed this far: their dimension.
  std::optional<unsigned> batchDim;
  int64_t rate = 1, delay = 0;
  /// The elements before a chunk that its readers still need.
  int64_t history = 0;
  /// Whether each of these is a tensor of its own, for `buildFromTaps`.
  bool shifts = false;
};

/// How far the results that are kept read beyond the ends of a signal.
struct Overhang {
  bool isBefore = false;
  int64_t after = 0;
};

class StreamPlan {
public:
  /// Fails with an error at an op that cannot be streamed.
  static FailureOr<StreamPlan> create(func::FuncOp function, unsigned dim,
                                      std::optional<unsigned> batchDim);

  int64_t getPeriod() const { return period; }
  /// Whether the elements of the batch never meet, so one can start again.
  bool isBatched() const { return batched; }
  /// In the order of the function.
  ArrayRef<OpAxis> getOps() const { return ops; }
  /// Null for a tensor that does not come from the input.
  const Signal *lookup(Value tensor) const {
    auto found = signals.find(tensor);
    return found == signals.end() ? nullptr : &found->second;
  }
  const SignalLengths &getLengths() const { return lengths; }
  Overhang getOverhang(const AxisRead &read) const {
    return overhangs.lookup(read.operand);
  }
  /// After this many frames, no position that is read lies near the start.
  int64_t getFramesToSettle() const;

private:
  StreamPlan(Value input, unsigned dim) : lengths(input, dim) {}

  LogicalResult follow(Operation *op);
  void followBatch(const OpAxis &axis, ArrayRef<OpAxis> others);
  LogicalResult findRates(const OpAxis &axis);
  LogicalResult findOverhangs(ValueRange results);
  LogicalResult findDelays(const OpAxis &axis);
  auto getSignalReads(const OpAxis &axis) const {
    return llvm::make_filter_range(axis.reads, [this](const AxisRead &read) {
      return lookup(read.getTensor());
    });
  }

  SmallVector<OpAxis, 0> ops;
  DenseMap<Value, Signal> signals;
  DenseMap<OpOperand *, Overhang> overhangs;
  SignalLengths lengths;
  int64_t period = 1;
  bool batched = false;
};

/// Starts the error for an op that cannot be streamed.
InFlightDiagnostic refuseToStream(Operation *op);

} // namespace mlir::convnd

#endif // CONVND_LIB_TRANSFORMS_RANGES_STREAMPLAN_H
