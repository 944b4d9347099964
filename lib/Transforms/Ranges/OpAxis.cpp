// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Which range of each operand a range of an op's results needs, along one axis.

#include "OpAxis.h"
#include "../DynamicPadding.h"
#include "../Reindexing.h"

#include "ConvNd/Dialect/ConvNd/IR/MomentsOps.h"
#include "ConvNd/Dialect/ConvNd/IR/Ops.h"
#include "ConvNd/Dialect/ConvNd/IR/SpatialOps.h"
#include "ConvNd/Dialect/ConvNd/Utils/Combiner.h"
#include "ConvNd/Dialect/ConvNd/Utils/Generic.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Transforms/RegionUtils.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::convnd;
using llvm::divideCeilSigned;
using llvm::divideFloorSigned;

Interval Interval::hull(Interval other) const {
  if (empty() || other.empty())
    return empty() ? other : *this;
  return {std::min(begin, other.begin), std::max(end, other.end)};
}

Interval AxisRead::getPositions(Interval results) const {
  return {window.getPosition<int64_t>(results.begin, 0),
          window.getPosition(results.end - 1, taps - 1) + 1};
}

static Interval getElementsAt(Interval positions, const WindowAxis &window) {
  int64_t first =
      divideFloorSigned(divideCeilSigned(positions.begin, window.inputDilation),
                        window.inputRepeat);
  int64_t last = divideFloorSigned(positions.end - 1,
                                   window.inputDilation * window.inputRepeat);
  // Positions that all fall into a gap still need an operand.
  return {std::min(first, last), last + 1};
}

Interval AxisRead::getElements(Interval results) const {
  return getElementsAt(getPositions(results), window);
}

Interval AxisRead::getNeeded(Interval results) const {
  int64_t extent = getTensorExtent(getTensor(), dim);
  int64_t end = window.getExpandedExtent(extent);
  Interval positions = getPositions(results);
  int64_t before = -positions.begin, after = positions.end - end;
  if (window.mode == PaddingMode::Circular && (before > 0 || after > 0))
    return {0, extent};
  if (window.mode == PaddingMode::Reflect && before > 0)
    positions = positions.hull({0, before + 1});
  if (window.mode == PaddingMode::Reflect && after > 0)
    positions = positions.hull({end - after - 1, end});
  Interval elements = getElementsAt(positions, window);
  int64_t first = std::clamp<int64_t>(elements.begin, 0, extent - 1);
  return {first, std::clamp(elements.end, first + 1, extent)};
}

int64_t OpAxis::getExtent() const {
  return reduces() ? getTensorExtent(reads[0].getTensor(), reads[0].dim)
                   : getTensorExtent(op->getResult(0), resultDims[0]);
}

const AxisRead *OpAxis::find(const OpOperand *operand) const {
  const AxisRead *found = llvm::find_if(
      reads, [&](const AxisRead &read) { return read.operand == operand; });
  return found == reads.end() ? nullptr : found;
}

/// A destination whose elements are never read gives only a shape.
static bool readsElements(OpOperand &operand) {
  auto generic = dyn_cast<linalg::GenericOp>(operand.getOwner());
  return isa<TensorType>(operand.get().getType()) &&
         !isa<tensor::DimOp>(operand.getOwner()) &&
         (!generic || !generic.isDpsInit(&operand) ||
          generic.payloadUsesValueFromOperand(&operand));
}

SmallVector<OpOperand *> convnd::getTensorReads(Operation *op) {
  SmallVector<OpOperand *> reads;
  auto add = [&](OpOperand *operand) {
    if (readsElements(*operand))
      reads.push_back(operand);
  };
  for (OpOperand &operand : op->getOpOperands())
    add(&operand);
  visitUsedValuesDefinedAbove(op->getRegions(), add);
  return reads;
}

/// The windows of a gather that only pads, crops or repeats a tensor.
static SmallVector<WindowAxis> matchWindows(linalg::GenericOp op) {
  auto gather = op.getBody()
                    ->getTerminator()
                    ->getOperand(0)
                    .getDefiningOp<tensor::ExtractOp>();
  if (!gather || !isPointwise(op))
    return {};
  if (std::optional<PaddedTensor> padded = matchDynamicPadding(op.getResult(0)))
    return padded->dims;
  SmallVector<Reindexing> found = findReindexings(op.getResult(0));
  if (found.empty() || found[0].source != gather.getTensor())
    return {};
  SmallVector<WindowAxis> windows;
  for (auto [table, extent] : llvm::zip_equal(
           found[0].tables, gather.getTensor().getType().getShape())) {
    std::optional<WindowAxis> window =
        table ? matchPadding(*table, extent) : WindowAxis();
    if (!window)
      return {};
    windows.push_back(*window);
  }
  return windows;
}

/// Adds the gathers that take the index of the loop as it is. If anything else
/// uses that index, each of them needs its tensor whole instead.
static void addGathers(linalg::GenericOp op, OpAxis &axis) {
  SmallVector<AxisRead> gathers;
  for (auto index : op.getBody()->getOps<linalg::IndexOp>()) {
    if (index.getDim() != axis.loop)
      continue;
    for (OpOperand &use : index->getUses()) {
      auto gather = dyn_cast<tensor::ExtractOp>(use.getOwner());
      if (!gather || llvm::any_of(gathers, [&](const AxisRead &earlier) {
            return earlier.operand->getOwner() == gather;
          })) {
        axis.usesIndex = true;
        return;
      }
      gathers.push_back(
          {&gather.getTensorMutable(), use.getOperandNumber() - 1});
    }
  }
  llvm::append_range(axis.reads, gathers);
}

static std::optional<OpAxis> followLoop(linalg::GenericOp op, unsigned loop) {
  OpAxis axis{op, {}, {}, loop};
  AffineExpr index = getAffineDimExpr(loop, op.getContext());
  for (OpOperand &operand : op->getOpOperands()) {
    std::optional<unsigned> found;
    for (auto [dim, expr] :
         llvm::enumerate(op.getMatchingIndexingMap(&operand).getResults())) {
      if (!expr.isFunctionOfDim(loop))
        continue;
      if (found || expr != index)
        return std::nullopt;
      found = dim;
    }
    if (found && op.isDpsInit(&operand))
      axis.resultDims.push_back(*found);
    if (found && readsElements(operand))
      axis.reads.push_back({&operand, *found});
  }
  if (axis.reduces() ? axis.reads.empty() || !Combiner::match(*op.getBody())
                     : axis.resultDims.size() != op->getNumResults())
    return std::nullopt;
  addGathers(op, axis);
  return axis;
}

using OpAxes = SmallVector<OpAxis>;

/// For an op with one result, which reads its first operand along the axis.
static void addAxis(OpAxes &axes, Operation *op, unsigned resultDim,
                    unsigned dim, WindowAxis window = {}, int64_t taps = 1) {
  axes.push_back(
      {op, {resultDim}, {{&op->getOpOperand(0), dim, window, taps}}});
}

static void addAxes(OpAxes &axes, linalg::GenericOp op) {
  if (!op.hasPureTensorSemantics())
    return;
  SmallVector<WindowAxis> windows = matchWindows(op);
  for (unsigned loop : llvm::seq(op.getNumLoops())) {
    if (!windows.empty() && windows[loop] != WindowAxis()) {
      Value element = op.getBody()->getTerminator()->getOperand(0);
      OpOperand *source = &element.getDefiningOp()->getOpOperand(0);
      axes.push_back({op, {loop}, {{source, loop, windows[loop]}}, loop});
    } else if (std::optional<OpAxis> axis = followLoop(op, loop)) {
      axes.push_back(*axis);
    }
  }
}

/// Calls `visit` with each role that has a dimension of its own in both.
static void
forEachCommonRole(LayoutAttr input, LayoutAttr result,
                  function_ref<void(Role, unsigned, unsigned)> visit) {
  for (auto [resultDim, named] : llvm::enumerate(result.getDims()))
    if (const LayoutDim *same = llvm::find(input.getDims(), named);
        same != input.getDims().end() && !named.grouped)
      visit(named.role, resultDim, same - input.getDims().begin());
}

static void addAxes(OpAxes &axes, ConvOp op) {
  if (op.getStaticExtents())
    return;
  ConvLayoutAttr layout = op.getLayout();
  forEachCommonRole(layout.getInput(), layout.getResult(),
                    [&](Role role, unsigned resultDim, unsigned dim) {
                      if (role == Role::n())
                        return addAxis(axes, op, resultDim, dim);
                      int64_t taps = layout.getFilter().getExtent(
                          op.getFilter().getType().getShape(), role,
                          op.getGroupCount());
                      if (role.isAxis() && taps > 0)
                        addAxis(axes, op, resultDim, dim,
                                op.getWindow().getAxes()[role.getAxis()], taps);
                    });
}

static void addAxes(OpAxes &axes, PoolOp op) {
  forEachCommonRole(
      op.getInputLayout(), op.getResultLayout(),
      [&](Role role, unsigned resultDim, unsigned dim) {
        if (!role.isAxis())
          return addAxis(axes, op, resultDim, dim);
        if (op.isGlobal())
          return;
        WindowAxis window = op.getWindow().getAxes()[role.getAxis()];
        int64_t taps = op.getTapsAttr()[role.getAxis()];
        // A pool cannot crop, as a part that lies in the padding would need.
        if (std::max(window.padLow, window.padHigh) < window.getSpan(taps))
          addAxis(axes, op, resultDim, dim, window, taps);
      });
  // The averages of parts of integers would each be rounded.
  if (op.isGlobal() && isa<FloatType>(op.getType().getElementType()))
    for (auto [dim, named] : llvm::enumerate(op.getInputLayout().getDims()))
      if (named.role.isAxis())
        axes.push_back({op, {}, {{&op.getInputMutable(), unsigned(dim)}}});
}

static void addAxes(OpAxes &axes, ResizeOp op) {
  forEachCommonRole(
      op.getInputLayout(), op.getResultLayout(),
      [&](Role role, unsigned resultDim, unsigned dim) {
        int64_t factor =
            role.isAxis() ? op.getWholeFactor(role.getAxis()).value_or(0) : 1;
        WindowAxis window;
        window.inputRepeat = factor;
        if (factor == 1 || (factor && op.repeatsAtWholeFactors()))
          return addAxis(axes, op, resultDim, dim, window);
        // With aligned corners, every weight depends on the whole extent.
        if (!factor || op.getKind() != ResizeKind::Linear ||
            op.getCoordinates() == Coordinates::AlignCorners)
          return;
        // A blend reads two elements, which are `factor` positions apart.
        window.mode = PaddingMode::Replicate;
        window.padLow =
            op.getCoordinates() == Coordinates::HalfPixel ? factor / 2 : 0;
        window.padHigh = factor - window.padLow;
        addAxis(axes, op, resultDim, dim, window, factor + 1);
      });
}

static void addAxes(OpAxes &axes, MomentsOp op) {
  unsigned kept = 0;
  for (unsigned dim : llvm::seq(op.getInput().getType().getRank())) {
    axes.push_back({op, {}, {{&op.getInputMutable(), dim}}});
    if (!llvm::is_contained(op.getDimensions(), dim))
      axes.back().resultDims.assign(op->getNumResults(), kept++);
  }
}

static void addAxes(OpAxes &axes, tensor::PadOp op) {
  if (!op.getConstantPaddingValue())
    return;
  for (auto [dim, amount] : llvm::enumerate(op.getMixedLowPad()))
    if (int64_t low = getConstantIntValue(amount).value_or(-1); low >= 0)
      addAxis(axes, op, dim, dim, {/*stride=*/1, /*dilation=*/1, low});
}

static void addAxes(OpAxes &axes, tensor::ExtractSliceOp op) {
  llvm::SmallBitVector dropped = op.getDroppedDims();
  unsigned resultDim = 0;
  for (auto [dim, offset, stride] :
       llvm::enumerate(op.getStaticOffsets(), op.getStaticStrides())) {
    // Dynamic entries are negative.
    if (!dropped[dim] && offset >= 0 && stride > 0)
      addAxis(axes, op, resultDim, dim, {stride, /*dilation=*/1, -offset});
    resultDim += !dropped[dim];
  }
}

static void addAxes(OpAxes &axes, tensor::ConcatOp op) {
  for (unsigned dim : llvm::seq(op.getRank())) {
    if (dim == op.getDim())
      continue;
    axes.push_back({op, {dim}, {}});
    for (OpOperand &input : op->getOpOperands())
      axes.back().reads.push_back({&input, dim});
  }
}

static void addAxes(OpAxes &axes, tensor::CastOp op) {
  if (op.getType().hasRank() && op.getSource().getType().hasRank())
    for (unsigned dim : llvm::seq(op.getType().getRank()))
      addAxis(axes, op, dim, dim);
}

/// Only the outermost dimension of a group stays a run of the merged one.
/// `visit` takes that dimension, the merged one, and the ratio of their
/// extents.
static void
forEachGroup(ShapedType split, ArrayRef<ReassociationIndices> groups,
             function_ref<void(unsigned, unsigned, int64_t)> visit) {
  for (auto [merged, group] : llvm::enumerate(groups)) {
    const int64_t *outer = llvm::find_if(
        group, [&](int64_t dim) { return split.getDimSize(dim) != 1; });
    outer = outer == group.end() ? group.begin() : outer;
    ArrayRef<int64_t> inner =
        split.getShape().slice(*outer + 1, group.back() - *outer);
    if (llvm::all_of(inner, [](int64_t extent) { return extent > 0; }))
      visit(*outer, merged, ShapedType::getNumElements(inner));
  }
}

static void addAxes(OpAxes &axes, tensor::CollapseShapeOp op) {
  forEachGroup(op.getSrcType(), op.getReassociationIndices(),
               [&](unsigned outer, unsigned merged, int64_t ratio) {
                 WindowAxis window;
                 window.inputRepeat = ratio;
                 addAxis(axes, op, merged, outer, window);
               });
}

static void addAxes(OpAxes &axes, tensor::ExpandShapeOp op) {
  forEachGroup(op.getResultType(), op.getReassociationIndices(),
               [&](unsigned outer, unsigned merged, int64_t ratio) {
                 addAxis(axes, op, outer, merged, {/*stride=*/ratio}, ratio);
               });
}

SmallVector<OpAxis> convnd::getOpAxes(Operation *op) {
  OpAxes axes;
  TypeSwitch<Operation *>(op)
      .Case<ConvOp, PoolOp, ResizeOp, MomentsOp, linalg::GenericOp,
            tensor::CastOp, tensor::CollapseShapeOp, tensor::ConcatOp,
            tensor::ExpandShapeOp, tensor::ExtractSliceOp, tensor::PadOp>(
          [&](auto known) { addAxes(axes, known); });
  llvm::erase_if(axes, [](const OpAxis &axis) {
    return axis.getExtent() == 0 ||
           llvm::any_of(axis.reads, [](const AxisRead &read) {
             return getTensorExtent(read.getTensor(), read.dim) == 0;
           });
  });
  return axes;
}

bool convnd::isUniformAlong(Value tensor, unsigned dim) {
  if (SplatElementsAttr splat; matchPattern(tensor, m_Constant(&splat)))
    return true;
  auto op = tensor.getDefiningOp<linalg::GenericOp>();
  if (!op || !isPointwise(op))
    return false;
  std::optional<OpAxis> axis =
      followLoop(op, op.getIndexingMapsArray().back().getDimPosition(dim));
  return axis && axis->reads.empty() && !axis->usesIndex;
}
