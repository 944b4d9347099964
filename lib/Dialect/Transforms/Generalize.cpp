// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Writes upstream computations on tensors as linalg.generic, the one op besides
// the implicit GEMM that fusion and the back ends know.

#include "ConvNd/Dialect/Transforms/Passes.h"
#include "ConvNd/Dialect/Utils/Generic.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/Transforms/Transforms.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace mlir::convnd {
#define GEN_PASS_DEF_GENERALIZE
#include "ConvNd/Dialect/Transforms/Passes.h.inc"
} // namespace mlir::convnd

using namespace mlir;
using namespace mlir::convnd;

/// Replaces `op` by a generic that computes each element from its indices.
static LogicalResult tabulate(PatternRewriter &rewriter, Operation *op,
                              ArrayRef<OpFoldResult> sizes, ElementFn element) {
  ImplicitLocOpBuilder b(op->getLoc(), rewriter);
  auto type = cast<RankedTensorType>(op->getResult(0).getType());
  rewriter.replaceOp(op,
                     buildTabulated(b, buildEmpty(b, type, sizes), element));
  return success();
}

static Value toIndex(ImplicitLocOpBuilder &b, OpFoldResult value) {
  if (auto dynamic = dyn_cast<Value>(value))
    return getValueOrCreateCastToIndexLike(b, b.getLoc(), b.getIndexType(),
                                           dynamic);
  return getValueOrCreateConstantIndexOp(b, b.getLoc(), value);
}

static LogicalResult lowerSoftmax(linalg::SoftmaxOp op,
                                  PatternRewriter &rewriter) {
  if (!op.hasPureTensorSemantics())
    return failure();
  FailureOr<SmallVector<Value>> results = op.decomposeOperation(rewriter);
  if (failed(results))
    return failure();
  rewriter.replaceOp(op, *results);
  return success();
}

static LogicalResult lowerPack(linalg::PackOp op, PatternRewriter &rewriter) {
  return linalg::lowerPack(rewriter, op);
}

static LogicalResult lowerUnPack(linalg::UnPackOp op,
                                 PatternRewriter &rewriter) {
  return linalg::lowerUnPack(rewriter, op);
}

static LogicalResult lowerGenerate(tensor::GenerateOp op,
                                   PatternRewriter &rewriter) {
  return linalg::rewriteInDestinationPassingStyle(rewriter, op);
}

static LogicalResult lowerSplat(tensor::SplatOp op, PatternRewriter &rewriter) {
  return tabulate(
      rewriter, op,
      getMixedValues(op.getType().getShape(), op.getDynamicSizes(), rewriter),
      [&](ImplicitLocOpBuilder &, ValueRange) { return op.getInput(); });
}

static LogicalResult lowerFromElements(tensor::FromElementsOp op,
                                       PatternRewriter &rewriter) {
  // A reshape takes its shape operand apart, and needs the sizes on the host.
  if (op.getElements().empty() ||
      llvm::any_of(op->getUsers(), llvm::IsaPred<tensor::ReshapeOp>))
    return failure();
  ArrayRef<int64_t> shape = op.getType().getShape();
  if (auto element = op.getElements()[0].getDefiningOp<tensor::ExtractOp>();
      element && shape.empty() && element.getIndices().empty()) {
    rewriter.replaceOp(op, element.getTensor());
    return success();
  }
  auto select = [&](ImplicitLocOpBuilder &b, ValueRange indices) {
    Value position = arith::ConstantIndexOp::create(b, 0);
    for (auto [index, extent] : llvm::zip_equal(indices, shape))
      position = arith::AddIOp::create(
          b, index,
          arith::MulIOp::create(b, position,
                                arith::ConstantIndexOp::create(b, extent)));
    Value result = op.getElements().front();
    for (auto [i, element] :
         llvm::drop_begin(llvm::enumerate(op.getElements()))) {
      Value isHere =
          arith::CmpIOp::create(b, arith::CmpIPredicate::eq, position,
                                arith::ConstantIndexOp::create(b, i));
      result = arith::SelectOp::create(b, isHere, element, result);
    }
    return result;
  };
  return tabulate(rewriter, op, getAsIndexOpFoldResult(op.getContext(), shape),
                  select);
}

static LogicalResult lowerInsert(tensor::InsertOp op,
                                 PatternRewriter &rewriter) {
  // Inside a loop the op is a store, and must stay one.
  if (!isa<FunctionOpInterface>(op->getParentOp()))
    return failure();
  Value element = tensor::FromElementsOp::create(
      rewriter, op.getLoc(),
      RankedTensorType::get({}, op.getScalar().getType()), op.getScalar());
  SmallVector<OpFoldResult> ones(op.getIndices().size(),
                                 rewriter.getIndexAttr(1));
  rewriter.replaceOpWithNewOp<tensor::InsertSliceOp>(
      op, element, op.getDest(), getAsOpFoldResult(op.getIndices()), ones,
      ones);
  return success();
}

static LogicalResult lowerBitcast(tensor::BitcastOp op,
                                  PatternRewriter &rewriter) {
  auto type = dyn_cast<RankedTensorType>(op.getType());
  if (!type || !op.getSource().getType().hasRank())
    return failure();
  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  Type element = type.getElementType();
  Type bits = b.getIntegerType(type.getElementTypeBitWidth());
  auto reinterpret = [&](ImplicitLocOpBuilder &body, ValueRange inputs) {
    Value value = inputs[0];
    for (Type to : {bits, element})
      value = value.getType().isInteger() && to.isInteger()
                  ? buildCast(body, value, to)
                  : arith::BitcastOp::create(body, to, value);
    return value;
  };
  rewriter.replaceOpWithNewOp<tensor::CastOp>(
      op, type, buildConverted(b, op.getSource(), element, reinterpret));
  return success();
}

/// Writes a reshape as a collapse to one dimension and an expansion.
static LogicalResult lowerReshape(tensor::ReshapeOp op,
                                  PatternRewriter &rewriter) {
  auto from = dyn_cast<RankedTensorType>(op.getSource().getType());
  auto to = dyn_cast<RankedTensorType>(op.getType());
  if (!from || !to || from.getRank() == 0 || to.getRank() == 0)
    return failure();
  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  auto allOf = [](RankedTensorType type) {
    return SmallVector<ReassociationIndices>{
        llvm::to_vector<2>(llvm::seq(type.getRank()))};
  };
  Value flat = op.getSource();
  if (from.getRank() > 1)
    flat = tensor::CollapseShapeOp::create(b, flat, allOf(from));
  flat = b.createOrFold<tensor::CastOp>(to.clone(to.hasStaticShape()
                                                     ? to.getNumElements()
                                                     : ShapedType::kDynamic),
                                        flat);
  SmallVector<OpFoldResult> sizes;
  for (auto [dim, extent] : llvm::enumerate(to.getShape())) {
    sizes.push_back(b.getIndexAttr(extent));
    if (ShapedType::isDynamic(extent))
      sizes.back() = toIndex(
          b, b.createOrFold<tensor::ExtractOp>(
                 op.getShape(), ValueRange(toIndex(b, b.getIndexAttr(dim)))));
  }
  if (to.getRank() > 1)
    flat = tensor::ExpandShapeOp::create(b, to, flat, allOf(to), sizes);
  rewriter.replaceOp(op, flat);
  return success();
}

static LogicalResult lowerGather(tensor::GatherOp op,
                                 PatternRewriter &rewriter) {
  Location loc = op.getLoc();
  ArrayRef<int64_t> gathered = op.getGatherDims();
  int64_t rank = op.getSource().getType().getRank();
  int64_t batchRank = op.getIndices().getType().getRank() - 1;
  bool keepsDims = op.getType().getRank() == batchRank + rank;
  SmallVector<OpFoldResult> sizes =
      tensor::getMixedSizes(rewriter, loc, op.getIndices());
  sizes.pop_back();
  for (int64_t dim : llvm::seq(rank)) {
    if (!llvm::is_contained(gathered, dim))
      sizes.push_back(tensor::getMixedSize(rewriter, loc, op.getSource(), dim));
    else if (keepsDims)
      sizes.push_back(rewriter.getIndexAttr(1));
  }
  auto lookUp = [&](ImplicitLocOpBuilder &b, ValueRange indices) -> Value {
    SmallVector<Value> position;
    int64_t next = batchRank;
    for (int64_t dim : llvm::seq(rank)) {
      const int64_t *found = llvm::find(gathered, dim);
      if (found == gathered.end()) {
        position.push_back(indices[next++]);
        continue;
      }
      SmallVector<Value> entry = indices.take_front(batchRank);
      entry.push_back(
          arith::ConstantIndexOp::create(b, found - gathered.begin()));
      position.push_back(toIndex(
          b, tensor::ExtractOp::create(b, op.getIndices(), entry).getResult()));
      next += keepsDims;
    }
    return tensor::ExtractOp::create(b, op.getSource(), position);
  };
  return tabulate(rewriter, op, sizes, lookUp);
}

/// Whether only a kernel can know where the slice starts.
static bool startDependsOnData(OffsetSizeAndStrideOpInterface op) {
  return isa<FunctionOpInterface>(op->getParentOp()) &&
         llvm::any_of(op.getOffsets(), dependsOnData);
}

static LogicalResult lowerExtractSlice(tensor::ExtractSliceOp op,
                                       PatternRewriter &rewriter) {
  if (!startDependsOnData(op))
    return failure();
  llvm::SmallBitVector dropped = op.getDroppedDims();
  SmallVector<OpFoldResult> sizes;
  for (auto [dim, size] : llvm::enumerate(op.getMixedSizes()))
    if (!dropped[dim])
      sizes.push_back(size);
  auto read = [&](ImplicitLocOpBuilder &b, ValueRange indices) -> Value {
    SmallVector<Value> position;
    auto index = indices.begin();
    for (auto [dim, offset, stride] :
         llvm::enumerate(op.getMixedOffsets(), op.getMixedStrides())) {
      position.push_back(toIndex(b, offset));
      if (!dropped[dim])
        position.back() = arith::AddIOp::create(
            b, position.back(),
            arith::MulIOp::create(b, *index++, toIndex(b, stride)));
    }
    return tensor::ExtractOp::create(b, op.getSource(), position);
  };
  return tabulate(rewriter, op, sizes, read);
}

static LogicalResult lowerInsertSlice(tensor::InsertSliceOp op,
                                      PatternRewriter &rewriter) {
  if (!startDependsOnData(op))
    return failure();
  llvm::SmallBitVector dropped = op.getDroppedDims();
  auto choose = [&](ImplicitLocOpBuilder &b, ValueRange indices) -> Value {
    Value inside = arith::ConstantIntOp::create(b, 1, 1);
    SmallVector<Value> position;
    for (auto [dim, index, offset, size, stride] :
         llvm::enumerate(indices, op.getMixedOffsets(), op.getMixedSizes(),
                         op.getMixedStrides())) {
      Value step = toIndex(b, stride);
      Value distance = arith::SubIOp::create(b, index, toIndex(b, offset));
      Value nearest = buildClampedIndex(
          b, arith::DivSIOp::create(b, distance, step), toIndex(b, size));
      inside = arith::AndIOp::create(
          b, inside,
          arith::CmpIOp::create(b, arith::CmpIPredicate::eq, distance,
                                arith::MulIOp::create(b, nearest, step)));
      if (!dropped[dim])
        position.push_back(nearest);
    }
    Value inserted = tensor::ExtractOp::create(b, op.getSource(), position);
    Value kept = tensor::ExtractOp::create(b, op.getDest(), indices);
    return arith::SelectOp::create(b, inside, inserted, kept);
  };
  return tabulate(rewriter, op,
                  tensor::getMixedSizes(rewriter, op.getLoc(), op.getDest()),
                  choose);
}

void convnd::populateGeneralizePatterns(RewritePatternSet &patterns) {
  linalg::populateElementwiseToLinalgConversionPatterns(patterns);
  linalg::populateLinalgNamedOpsGeneralizationPatterns(patterns);
  patterns.add(lowerSoftmax).add(lowerPack).add(lowerUnPack);
  patterns.add(lowerGenerate).add(lowerSplat).add(lowerFromElements);
  patterns.add(lowerInsert).add(lowerBitcast).add(lowerReshape);
  patterns.add(lowerGather).add(lowerExtractSlice).add(lowerInsertSlice);
}

namespace {
struct GeneralizePass : convnd::impl::GeneralizeBase<GeneralizePass> {
  void runOnOperation() override {
    RewritePatternSet patterns(&getContext());
    populateGeneralizePatterns(patterns);
    // A `tensor.dim` would count as a reader, and so prevent fusion.
    memref::populateResolveRankedShapedTypeResultDimsPatterns(patterns);
    tensor::DimOp::getCanonicalizationPatterns(patterns, &getContext());
    if (failed(applyPatternsGreedily(getOperation(), std::move(patterns))))
      signalPassFailure();
  }
};
} // namespace
