// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// When each element of a network's tensors is computed, as its input arrives.

#include "StreamPlan.h"
#include "Taps.h"

#include "ConvNd/Dialect/ConvNd/IR/Ops.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

#include <numeric>

using namespace mlir;
using namespace mlir::convnd;

/// Every length within a frame is tried, and a frame's tensors must fit.
static constexpr int64_t kMostRate = 1 << 20;

InFlightDiagnostic convnd::refuseToStream(Operation *op) {
  return emitError(op->getLoc(), "'")
         << op->getName() << "' cannot be streamed: ";
}

static bool hasOneDynamicDim(Value tensor, unsigned dim) {
  auto type = cast<ShapedType>(tensor.getType());
  return type.getNumDynamicDims() == type.isDynamicDim(dim);
}

/// A front end clamps a slice's start to the length, which long inputs exceed.
static void settleOffsets(tensor::ExtractSliceOp op, SignalLengths &lengths) {
  SmallVector<OpFoldResult> offsets = op.getMixedOffsets();
  for (OpFoldResult &offset : offsets)
    if (auto constant =
            dyn_cast_if_present<AffineConstantExpr>(lengths.translate(offset)))
      offset = Builder(op).getIndexAttr(constant.getValue());
  auto [literals, values] = decomposeMixedValues(offsets);
  op.getOffsetsMutable().assign(values);
  op.setStaticOffsets(literals);
}

LogicalResult StreamPlan::follow(Operation *op) {
  auto given = llvm::filter_to_vector(
      getTensorReads(op), [&](OpOperand *use) { return lookup(use->get()); });
  if (given.empty())
    return success();
  if (auto slice = dyn_cast<tensor::ExtractSliceOp>(op))
    settleOffsets(slice, lengths);
  SmallVector<OpAxis> axes = getOpAxes(op);
  const OpAxis *axis = llvm::find_if(axes, [&](const OpAxis &candidate) {
    return llvm::all_of(given, [&](OpOperand *use) {
      const AxisRead *read = candidate.find(use);
      return read && read->dim == lookup(use->get())->dim;
    });
  });
  if (axis == axes.end())
    return refuseToStream(op) << "it does not read the axis through a window "
                                 "that slides along it";
  if (axis->reduces())
    return refuseToStream(op) << "it reduces the whole axis";
  if (axis->usesIndex)
    return refuseToStream(op) << "it computes with its position on the axis";
  for (const AxisRead &read : axis->reads)
    if (!lookup(read.getTensor()) &&
        !isUniformAlong(read.getTensor(), read.dim))
      return refuseToStream(op)
             << "an operand varies along the axis, but is not made from the "
                "input";
  if (failed(lengths.add(*axis, *axis->find(given[0]))))
    return refuseToStream(op)
           << "its length does not follow from the input's by sums, multiples "
              "and quotients";
  for (auto [result, dim] :
       llvm::zip_equal(op->getResults(), axis->resultDims)) {
    if (!hasOneDynamicDim(result, dim))
      return refuseToStream(op) << "only the axis may have a dynamic extent";
    signals[result].dim = dim;
  }
  followBatch(*axis, axes);
  ops.push_back(*axis);
  return findRates(*axis);
}

void StreamPlan::followBatch(const OpAxis &axis, ArrayRef<OpAxis> others) {
  const OpAxis *batch = llvm::find_if(others, [&](const OpAxis &other) {
    return !other.reduces() &&
           llvm::all_of(getSignalReads(axis), [&](const AxisRead &own) {
             const AxisRead *read = other.find(own.operand);
             return read && read->dim == lookup(own.getTensor())->batchDim &&
                    read->window == WindowAxis() && read->taps == 1 &&
                    other.getExtent() ==
                        getTensorExtent(own.getTensor(), read->dim);
           });
  });
  batched &= batch != others.end();
  if (batched)
    for (auto [result, dim] :
         llvm::zip_equal(axis.op->getResults(), batch->resultDims))
      signals[result].batchDim = dim;
}

LogicalResult StreamPlan::findRates(const OpAxis &axis) {
  const AxisRead &first = *getSignalReads(axis).begin();
  auto countPositions = [&](const AxisRead &read) {
    return lookup(read.getTensor())->rate * read.getExpansion();
  };
  if (!llvm::all_equal(llvm::map_range(getSignalReads(axis), countPositions)))
    return refuseToStream(axis.op) << "its operands have different rates";
  // A frame must hold whole strides.
  int64_t stride = first.window.stride;
  if (int64_t factor = stride / std::gcd(stride, countPositions(first));
      factor > 1) {
    period *= factor;
    for (Signal &signal : llvm::make_second_range(signals))
      signal.rate *= factor;
  }
  int64_t rate = countPositions(first) / stride;
  if (std::max(period, rate) > kMostRate)
    return refuseToStream(axis.op)
           << "a frame would have over " << kMostRate << " elements";
  for (Value result : axis.op->getResults())
    signals[result].rate = rate;
  return success();
}

/// Tries each length within a frame. Padding whose results are cropped again,
/// as after a causal convolution that pads both sides, is no overhang.
LogicalResult StreamPlan::findOverhangs(ValueRange results) {
  // Long enough that every tensor has elements.
  int64_t start = period * kMostRate;
  for (int64_t length : llvm::seq(start, start + period)) {
    DenseMap<Value, int64_t> neededEnds;
    for (Value result : results)
      neededEnds[result] = lengths.evaluate(result, length);
    for (const OpAxis &axis : llvm::reverse(ops)) {
      Value made = axis.op->getResult(0);
      if (lengths.evaluate(made, length + period) !=
          lengths.evaluate(made, length) + lookup(made)->rate)
        return refuseToStream(axis.op)
               << "its length does not grow in step with the input's";
      int64_t end = 0;
      for (Value result : axis.op->getResults())
        end = std::max(end, neededEnds.lookup(result));
      for (const AxisRead &read : getSignalReads(axis)) {
        Interval elements = read.getElements({0, end});
        int64_t extent = lengths.evaluate(read.getTensor(), length);
        Overhang &overhang = overhangs[read.operand];
        overhang.isBefore = elements.begin < 0;
        overhang.after = std::max(overhang.after, elements.end - extent);
        int64_t &needed = neededEnds[read.getTensor()];
        needed = std::max(needed, std::min(elements.end, extent));
      }
    }
  }
  return success();
}

LogicalResult StreamPlan::findDelays(const OpAxis &axis) {
  Value made = axis.op->getResult(0);
  int64_t rate = lookup(made)->rate;
  // An element is not given before it is known to exist.
  int64_t delay = std::max<int64_t>(-lengths.evaluate(made, 0), 0);
  for (const AxisRead &read : getSignalReads(axis)) {
    const Signal &from = *lookup(read.getTensor());
    Overhang overhang = getOverhang(read);
    PaddingMode mode = read.window.mode;
    if (mode == PaddingMode::Circular && (overhang.isBefore || overhang.after))
      return refuseToStream(axis.op)
             << "circular padding joins the two ends of the axis";
    if (auto conv = dyn_cast<ConvOp>(axis.op);
        conv && conv.getInputZeroPoint() &&
        (overhang.isBefore || overhang.after))
      return refuseToStream(axis.op)
             << "it pads with a zero point that is not a literal";
    // The first result also waits for the elements that its padding repeats.
    int64_t repeated = -1;
    if (overhang.isBefore && mode != PaddingMode::Constant)
      repeated = mode == PaddingMode::Reflect
                     ? read.window.padLow / read.window.inputRepeat
                     : 0;
    auto isReady = [&] {
      return read.getElements({-delay - 1, -delay}).end <= -from.delay &&
             (repeated < 0 ||
              repeated < (delay / rate + 1) * from.rate - from.delay);
    };
    while (!isReady())
      ++delay;
  }
  for (Value result : axis.op->getResults())
    signals[result].delay = delay;

  for (const AxisRead &read : getSignalReads(axis)) {
    Signal &from = signals[read.getTensor()];
    int64_t first = read.getElements(lookup(made)->getFrame()).begin;
    // Padding after the end repeats elements that lie further back.
    if (read.window.mode != PaddingMode::Constant)
      first -= getOverhang(read).after *
               (read.window.mode == PaddingMode::Reflect ? 2 : 1);
    if (int64_t history = -from.delay - first; history > from.history) {
      from.history = history;
      from.shifts = hasSeparateTaps(axis) && rate == 1 &&
                    history < read.window.getSpan(read.taps);
    }
  }
  return success();
}

int64_t StreamPlan::getFramesToSettle() const {
  int64_t frames = 0;
  for (const Signal &signal : llvm::make_second_range(signals))
    frames = std::max(frames, (signal.delay + signal.history) / signal.rate);
  // A flush runs on for the delay, and its reflections must not meet the start.
  return 4 * (frames + 1);
}

FailureOr<StreamPlan> StreamPlan::create(func::FuncOp function, unsigned dim,
                                         std::optional<unsigned> batchDim) {
  Value input = function.getArgument(0);
  if (!hasOneDynamicDim(input, dim))
    return refuseToStream(function)
           << "only the axis may have a dynamic extent";
  StreamPlan plan(input, dim);
  plan.signals[input] = {dim, batchDim};
  plan.batched = batchDim.has_value();
  for (Operation &op : function.front().without_terminator())
    if (failed(plan.follow(&op)))
      return failure();
  ValueRange results = function.front().getTerminator()->getOperands();
  for (auto [i, result] : llvm::enumerate(results))
    if (!plan.lookup(result))
      return refuseToStream(function)
             << "result " << i << " is not made from the input";
  if (failed(plan.findOverhangs(results)))
    return failure();
  for (const OpAxis &axis : plan.ops)
    if (failed(plan.findDelays(axis)))
      return failure();
  return plan;
}
