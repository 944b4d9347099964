// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Builds a range of an op's results from ranges of its operands.

#include "Parts.h"

#include "ConvNd/Dialect/ConvNd/IR/Ops.h"
#include "ConvNd/Dialect/ConvNd/IR/SpatialOps.h"
#include "ConvNd/Dialect/ConvNd/Utils/Combiner.h"
#include "ConvNd/Dialect/ConvNd/Utils/Generic.h"
#include "ConvNd/Dialect/ConvNd/Utils/Window.h"
#include "mlir/Dialect/Linalg/Utils/Utils.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Transforms/RegionUtils.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::convnd;

static Expr getSize(ImplicitLocOpBuilder &b, Value tensor, unsigned dim) {
  return Expr::index(b, tensor::getMixedSize(b, b.getLoc(), tensor, dim));
}

RankedTensorType convnd::withExtent(Value tensor, unsigned dim,
                                    int64_t extent) {
  auto type = cast<RankedTensorType>(tensor.getType());
  SmallVector<int64_t> shape(type.getShape());
  shape[dim] = extent;
  return type.clone(shape);
}

static RankedTensorType withSize(Value tensor, unsigned dim,
                                 OpFoldResult size) {
  return withExtent(tensor, dim,
                    getConstantIntValue(size).value_or(ShapedType::kDynamic));
}

/// A tensor of `type`, whose one dynamic extent, if it has any, is `size`.
static Value buildEmptyPart(ImplicitLocOpBuilder &b, RankedTensorType type,
                            OpFoldResult size) {
  return tensor::EmptyOp::create(
      b, type,
      type.hasStaticShape() ? ValueRange() : ValueRange{cast<Value>(size)});
}

Part Part::crop(ImplicitLocOpBuilder &b, Interval wanted) const {
  if (wanted.size() == range.size())
    return *this;
  SmallVector<OpFoldResult> sizes =
      tensor::getMixedSizes(b, b.getLoc(), tensor);
  SmallVector<OpFoldResult> offsets(sizes.size(), b.getIndexAttr(0)),
      ones(sizes.size(), b.getIndexAttr(1));
  offsets[dim] = b.getIndexAttr(wanted.begin - range.begin);
  sizes[dim] = getAsOpFoldResult(
      Value(Expr::index(b, sizes[dim]) - (range.size() - wanted.size())));
  return {tensor::ExtractSliceOp::create(b, tensor, offsets, sizes, ones), dim,
          wanted};
}

Value convnd::buildUniform(ImplicitLocOpBuilder &b, Value tensor, unsigned dim,
                           OpFoldResult size) {
  RankedTensorType type = withSize(tensor, dim, size);
  if (SplatElementsAttr splat; matchPattern(tensor, m_Constant(&splat))) {
    Value element = tensor::ExtractOp::create(
        b, arith::ConstantOp::create(b, splat.resizeSplat(type.clone({1}))),
        Value(arith::ConstantIndexOp::create(b, 0)));
    return buildFilled(b, buildEmptyPart(b, type, size), element);
  }
  Value empty = buildEmptyPart(b, type, size);
  auto fill = cast<linalg::GenericOp>(b.clone(*tensor.getDefiningOp()));
  fill.setDpsInitOperand(0, empty);
  fill.getResult(0).setType(type);
  return fill.getResult(0);
}

Part convnd::takePart(ImplicitLocOpBuilder &b, Value whole, unsigned dim,
                      Interval range) {
  if (isUniformAlong(whole, dim))
    return {buildUniform(b, whole, dim, b.getIndexAttr(range.size())), dim,
            range};
  return Part{whole, dim, {0, getTensorExtent(whole, dim)}}.crop(b, range);
}

namespace {
/// Adjusts a copy of the op, which already reads the parts of its operands.
class PartBuilder {
public:
  PartBuilder(ImplicitLocOpBuilder &b, const OpAxis &axis,
              ArrayRef<Part> operands, Interval range, OpFoldResult size)
      : b(b), axis(axis), operands(operands), range(range), size(size),
        made(range) {}

  SmallVector<Value> build();

private:
  WindowAxis getWindow() const;
  WindowAttr replaceAxis(WindowAttr window, LayoutAttr layout,
                         const WindowAxis &replacement) const;
  /// Makes the op give more than was asked for, which is cropped afterwards.
  void widen(Interval wider);

  void adjust(ConvOp op);
  void adjust(PoolOp op);
  void adjust(ResizeOp op);
  void adjust(linalg::GenericOp op);
  void adjust(tensor::CollapseShapeOp op);
  void adjust(tensor::ExpandShapeOp op);
  void adjust(tensor::ExtractSliceOp op);
  void adjust(tensor::PadOp op);

  ImplicitLocOpBuilder &b;
  const OpAxis &axis;
  ArrayRef<Part> operands;
  Interval range;
  /// What the copy gives.
  OpFoldResult size;
  Interval made;
  IRMapping copies;
};
} // namespace

/// Replaces an entry of a list that an op keeps as literals and values.
static void setMixed(SmallVector<OpFoldResult> list, unsigned position,
                     OpFoldResult entry, MutableOperandRange values,
                     DenseI64ArrayAttr &literals) {
  list[position] = entry;
  auto [newLiterals, newValues] = decomposeMixedValues(list);
  values.assign(newValues);
  literals = DenseI64ArrayAttr::get(entry.getContext(), newLiterals);
}

/// The window that gives just `range` from the first operand's part.
WindowAxis PartBuilder::getWindow() const {
  const AxisRead &read = axis.reads[0];
  Interval positions = read.getPositions(range), given = operands[0].range;
  int64_t first = given.begin * read.getExpansion();
  WindowAxis window = read.window;
  window.padLow = first - positions.begin;
  window.padHigh =
      positions.end - first - window.getExpandedExtent(given.size());
  return window;
}

WindowAttr PartBuilder::replaceAxis(WindowAttr window, LayoutAttr layout,
                                    const WindowAxis &replacement) const {
  SmallVector<WindowAxis> axes(window.getAxes());
  if (Role role = layout.getDims()[axis.reads[0].dim].role; role.isAxis())
    axes[role.getAxis()] = replacement;
  return WindowAttr::get(b.getContext(), axes, window.getPaddingValue());
}

void PartBuilder::widen(Interval wider) {
  made = wider;
  size = getAsOpFoldResult(
      Value(Expr::index(b, size) + (wider.size() - range.size())));
}

void PartBuilder::adjust(ConvOp op) {
  op.setWindowAttr(
      replaceAxis(op.getWindow(), op.getLayout().getInput(), getWindow()));
}

void PartBuilder::adjust(PoolOp op) {
  WindowAxis window = getWindow();
  // A window that overhangs the padding is `ceil_mode`'s, and is not counted.
  window.padHigh = std::min(window.padHigh, axis.reads[0].window.padHigh);
  op.setWindowAttr(replaceAxis(op.getWindow(), op.getInputLayout(), window));
}

void PartBuilder::adjust(ResizeOp op) {
  int64_t factor = axis.reads[0].window.inputRepeat;
  widen({operands[0].range.begin * factor, operands[0].range.end * factor});
  Role role = op.getInputLayout().getDims()[axis.reads[0].dim].role;
  if (op.getScales() || !role.isAxis())
    return;
  auto extents = llvm::map_to_vector(
      llvm::seq(op.getNumAxes()), [&](unsigned number) -> OpFoldResult {
        return b.getIndexAttr(op.getResultExtent(Role::axis(number)));
      });
  setMixed(extents, role.getAxis(), size, op.getExtentsMutable(),
           op.getProperties().static_extents);
}

void PartBuilder::adjust(linalg::GenericOp op) {
  for (auto [i, dest] : llvm::enumerate(op.getDpsInitsMutable())) {
    auto type = cast<RankedTensorType>(dest.get().getType());
    if (axis.reduces())
      dest.set(buildFilled(b, buildEmptyPart(b, type, size),
                           Combiner::match(*op.getBody())->getNeutral(b)[i]));
    else if (!op.payloadUsesValueFromOperand(&dest))
      dest.set(buildEmptyPart(b, withSize(dest.get(), axis.resultDims[i], size),
                              size));
  }
  IRRewriter rewriter(b.getContext());
  if (axis.usesIndex) {
    SmallVector<OpFoldResult> offsets(op.getNumLoops());
    offsets[axis.loop] = b.getIndexAttr(range.begin);
    linalg::offsetIndices(rewriter, op, offsets);
  }
  for (auto [read, part] : llvm::zip_equal(axis.reads, operands)) {
    if (read.operand->getOwner() == axis.op)
      continue;
    auto gather =
        cast<tensor::ExtractOp>(copies.lookup(read.operand->getOwner()));
    Expr extent = getSize(b, part.tensor, read.dim);
    ImplicitLocOpBuilder body(gather.getLoc(), gather);
    Expr position = Expr(body, linalg::IndexOp::create(body, axis.loop)) +
                    (read.getPositions(range).begin -
                     part.range.begin * read.getExpansion());
    gather.getIndicesMutable()[read.dim].set(
        getSourceIndex(read.window, position, Expr(body, extent)));
  }
  (void)runRegionDCE(rewriter, op->getRegions());
}

void PartBuilder::adjust(tensor::CollapseShapeOp) {
  int64_t ratio = axis.reads[0].window.inputRepeat;
  widen({operands[0].range.begin * ratio, operands[0].range.end * ratio});
}

void PartBuilder::adjust(tensor::ExpandShapeOp op) {
  setMixed(op.getMixedOutputShape(), axis.resultDims[0], size,
           op.getOutputShapeMutable(), op.getProperties().static_output_shape);
}

void PartBuilder::adjust(tensor::ExtractSliceOp op) {
  unsigned dim = axis.reads[0].dim;
  setMixed(op.getMixedOffsets(), dim, b.getIndexAttr(0), op.getOffsetsMutable(),
           op.getProperties().static_offsets);
  setMixed(op.getMixedSizes(), dim, size, op.getSizesMutable(),
           op.getProperties().static_sizes);
}

void PartBuilder::adjust(tensor::PadOp op) {
  WindowAxis window = getWindow();
  int64_t low = std::max<int64_t>(window.padLow, 0),
          high = std::max<int64_t>(window.padHigh, 0);
  widen({range.begin - (low - window.padLow),
         range.end + (high - window.padHigh)});
  unsigned dim = axis.reads[0].dim;
  setMixed(op.getMixedLowPad(), dim, b.getIndexAttr(low), op.getLowMutable(),
           op.getProperties().static_low);
  setMixed(op.getMixedHighPad(), dim, b.getIndexAttr(high), op.getHighMutable(),
           op.getProperties().static_high);
}

SmallVector<Value> PartBuilder::build() {
  Operation *copy = axis.op->clone(copies);
  b.insert(copy);
  for (auto [read, part] : llvm::zip_equal(axis.reads, operands))
    copies.lookup(read.operand->getOwner())
        ->setOperand(read.operand->getOperandNumber(), part.tensor);
  {
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPoint(copy);
    TypeSwitch<Operation *>(copy)
        .Case<ConvOp, PoolOp, ResizeOp, linalg::GenericOp,
              tensor::CollapseShapeOp, tensor::ExpandShapeOp,
              tensor::ExtractSliceOp, tensor::PadOp>(
            [&](auto known) { adjust(known); });
  }
  SmallVector<Value> results = copy->getResults();
  for (auto [result, dim] : llvm::zip(results, axis.resultDims)) {
    result.setType(withSize(result, dim, size));
    result = Part{result, dim, made}.crop(b, range).tensor;
  }
  return results;
}

SmallVector<Value> convnd::buildPart(ImplicitLocOpBuilder &b,
                                     const OpAxis &axis,
                                     ArrayRef<Part> operands, Interval range,
                                     OpFoldResult size) {
  return PartBuilder(b, axis, operands, range, size).build();
}
