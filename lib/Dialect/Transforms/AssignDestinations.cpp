// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Gives each op the tensor that it will write: a slice of a concatenation or of
// a padded tensor, or else an empty tensor of its own.

#include "ConvNd/Dialect/Transforms/Passes.h"
#include "ConvNd/Dialect/Utils/Generic.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/RegionUtils.h"

namespace mlir::convnd {
#define GEN_PASS_DEF_ASSIGNDESTINATIONS
#include "ConvNd/Dialect/Transforms/Passes.h.inc"
} // namespace mlir::convnd

using namespace mlir;
using namespace mlir::convnd;

namespace {
/// One input of a concatenation, and where it goes.
struct Piece {
  Value value;
  SmallVector<OpFoldResult> offsets, sizes;
  size_t index = 0;
};
} // namespace

/// Returns the destination operand that `value` overwrites, if it is empty.
static OpOperand *getEmptyDestination(Value value) {
  auto producer = value.getDefiningOp<DestinationStyleOpInterface>();
  if (!producer || isa<tensor::InsertSliceOp>(producer))
    return nullptr;
  OpOperand *dest = producer.getTiedOpOperand(cast<OpResult>(value));
  return dest->get().getDefiningOp<tensor::EmptyOp>() ? dest : nullptr;
}

/// Moves the index arithmetic and empty tensors behind `value` above `point`.
/// Fails where that would take real work along.
static LogicalResult hoistAbove(Value value, Operation *point) {
  Operation *op = value.getDefiningOp();
  if (!op || op->getBlock() != point->getBlock() || op->isBeforeInBlock(point))
    return success();
  if (op == point || !isMemoryEffectFree(op) || op->getNumRegions() != 0)
    return failure();
  for (Value operand : op->getOperands())
    if (failed(hoistAbove(operand, point)))
      return failure();
  op->moveBefore(point);
  return success();
}

/// Inserts the piece into `whole`. Its producer writes the slice itself, if
/// `whole` and the slice's bounds can be had that early.
static Value insertPiece(RewriterBase &rewriter, Operation *user, Value whole,
                         const Piece &piece) {
  SmallVector<OpFoldResult> strides(piece.sizes.size(),
                                    rewriter.getIndexAttr(1));
  rewriter.setInsertionPoint(user);
  if (OpOperand *dest = getEmptyDestination(piece.value)) {
    Operation *producer = dest->getOwner();
    auto slice = tensor::ExtractSliceOp::create(
        rewriter, user->getLoc(), whole, piece.offsets, piece.sizes, strides);
    if (producer->getBlock() == user->getBlock() &&
        slice.getType() == piece.value.getType() &&
        succeeded(hoistAbove(slice, producer))) {
      dest->set(slice);
      rewriter.setInsertionPointAfter(producer);
    } else {
      rewriter.eraseOp(slice);
    }
  }
  return tensor::InsertSliceOp::create(rewriter, user->getLoc(), piece.value,
                                       whole, piece.offsets, piece.sizes,
                                       strides);
}

/// Returns the extents of `value` without reading it, where that is possible.
static SmallVector<OpFoldResult> getSizes(OpBuilder &b, Value value) {
  OpOperand *dest = getEmptyDestination(value);
  return tensor::getMixedSizes(b, value.getLoc(), dest ? dest->get() : value);
}

static void lowerConcat(RewriterBase &rewriter, tensor::ConcatOp op) {
  rewriter.setInsertionPoint(op);
  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  int64_t dim = op.getDim();
  AffineExpr sum = b.getAffineDimExpr(0) + b.getAffineDimExpr(1);
  SmallVector<OpFoldResult> offsets(op.getRank(), b.getIndexAttr(0));
  SmallVector<Piece> pieces;
  for (Value input : op.getInputs()) {
    pieces.push_back({input, offsets, getSizes(b, input), pieces.size()});
    offsets[dim] = affine::makeComposedFoldedAffineApply(
        b, b.getLoc(), sum, {offsets[dim], pieces.back().sizes[dim]});
  }
  SmallVector<OpFoldResult> sizes = pieces.front().sizes;
  sizes[dim] = offsets[dim];
  Value whole = buildEmpty(b, op.getType(), sizes);

  // Each slice is taken from the result of the previous insertion, so they
  // must follow the order of their producers. Plain copies come last.
  auto getProducer = [&](const Piece &piece) {
    Operation *producer = piece.value.getDefiningOp();
    return getEmptyDestination(piece.value) &&
                   producer->getBlock() == op->getBlock()
               ? producer
               : op.getOperation();
  };
  llvm::sort(pieces, [&](const Piece &first, const Piece &second) {
    Operation *early = getProducer(first), *late = getProducer(second);
    return early == late ? first.index < second.index
                         : early->isBeforeInBlock(late);
  });
  for (const Piece &piece : pieces)
    whole = insertPiece(rewriter, op, whole, piece);
  rewriter.replaceOp(op, whole);
}

static void lowerPad(RewriterBase &rewriter, tensor::PadOp op) {
  rewriter.setInsertionPoint(op);
  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  Piece piece{op.getSource(), op.getMixedLowPad(), getSizes(b, op.getSource())};
  AffineExpr sum =
      b.getAffineDimExpr(0) + b.getAffineDimExpr(1) + b.getAffineDimExpr(2);
  SmallVector<OpFoldResult> sizes;
  for (auto [low, size, high] :
       llvm::zip_equal(piece.offsets, piece.sizes, op.getMixedHighPad()))
    sizes.push_back(affine::makeComposedFoldedAffineApply(b, b.getLoc(), sum,
                                                          {low, size, high}));
  auto padding = [&](ImplicitLocOpBuilder &body, ValueRange indices) {
    return cloneBody(body, *op.getBody(), indices);
  };
  Value empty = buildEmpty(b, op.getType(), sizes);
  Value filled = buildTabulated(b, empty, padding);

  OpOperand *dest = getEmptyDestination(op.getSource());
  if (dest && dest->getOwner()->getBlock() == op->getBlock()) {
    SetVector<Value> needed;
    needed.insert(empty);
    getUsedValuesDefinedAbove(op.getRegion(), needed);
    if (llvm::all_of(needed, [&](Value value) {
          return succeeded(hoistAbove(value, dest->getOwner()));
        }))
      filled.getDefiningOp()->moveBefore(dest->getOwner());
  }
  rewriter.replaceOp(op, insertPiece(rewriter, op, filled, piece));
}

/// Gives `dest` a private copy of a tensor that is cheaper to make than to
/// copy: an empty or a uniform one.
static void privatize(OpOperand &dest) {
  Operation *source = dest.get().getDefiningOp();
  if (!source)
    return;
  ImplicitLocOpBuilder b(source->getLoc(), dest.getOwner());
  SplatElementsAttr splat;
  if (matchPattern(source, m_Constant(&splat))) {
    auto value = splat.getSplatValue<TypedAttr>();
    if (!arith::ConstantOp::isBuildableWith(value, value.getType()))
      return;
    Value empty = tensor::EmptyOp::create(b, splat.getType(), ValueRange());
    dest.set(buildFilled(b, empty, arith::ConstantOp::create(b, value)));
    return;
  }
  auto fill = dyn_cast<linalg::GenericOp>(source);
  bool isFill =
      fill && isElementwise(fill) && llvm::hasSingleElement(*fill.getBody()) &&
      llvm::none_of(fill.getInputs().getTypes(), llvm::IsaPred<ShapedType>);
  if (source->hasOneUse() || (!isFill && !isa<tensor::EmptyOp>(source)))
    return;
  Operation *copy = b.clone(*source);
  dest.set(copy->getResult(0));
  if (isFill)
    privatize(copy->getOpOperands().back());
}

namespace {
struct AssignDestinationsPass
    : convnd::impl::AssignDestinationsBase<AssignDestinationsPass> {
  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    getOperation()->walk([&](Operation *op) {
      if (auto concat = dyn_cast<tensor::ConcatOp>(op))
        lowerConcat(rewriter, concat);
      else if (auto pad = dyn_cast<tensor::PadOp>(op))
        lowerPad(rewriter, pad);
    });
    getOperation()->walk([](DestinationStyleOpInterface op) {
      // An insertion shares its destination with the slice that it puts back.
      if (isa<tensor::InsertSliceOp>(op) &&
          op->getOperand(0).getDefiningOp<DestinationStyleOpInterface>() &&
          llvm::any_of(op.getDpsInits()[0].getUsers(),
                       llvm::IsaPred<tensor::ExtractSliceOp>))
        return;
      for (OpOperand &dest : op.getDpsInitsMutable())
        privatize(dest);
    });
  }
};
} // namespace
