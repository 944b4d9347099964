// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// The steps that turn floats between quantising casts into integer ops.

#include "ConvNd/Conversion/ConvNdToLinalg/Passes.h"
#include "ConvNd/Conversion/QuantToConvNd/Passes.h"
#include "ConvNd/Dialect/ConvNd/IR/SpatialOps.h"
#include "ConvNd/Dialect/ConvNd/Utils/Rewrite.h"
#include "Uniform.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::convnd {
#define GEN_PASS_DEF_QUANTTOCONVND
#include "ConvNd/Conversion/QuantToConvNd/Passes.h.inc"
} // namespace mlir::convnd

using namespace mlir;
using namespace mlir::convnd;
using namespace mlir::convnd::quantized;

template <typename OpT>
static LogicalResult foldView(OpT op, PatternRewriter &rewriter) {
  SmallVector<Value> folded;
  if (failed(rewriter.tryFold(op, folded)) || folded.empty())
    return failure();
  rewriter.replaceOp(op, folded);
  return success();
}

/// Stores as unsigned the signed bytes that only casts read, unless their zero
/// point is 0. After a ReLU it is then 0 too.
static LogicalResult storeUnsigned(quant::QuantizeCastOp op,
                                   PatternRewriter &rewriter) {
  Uniform bytes(op);
  if (!bytes.isBytes() || bytes.axis || !bytes.type.isSigned() ||
      bytes.zeroPoints.front() == 0 ||
      !llvm::all_of(op->getUsers(), llvm::IsaPred<quant::DequantizeCastOp>))
    return failure();
  auto type = quant::UniformQuantizedType::get(
      /*flags=*/0, bytes.type.getStorageType(), bytes.type.getExpressedType(),
      bytes.scales.front(), int64_t(bytes.zeroPoints.front()) - INT8_MIN,
      bytes.type.getStorageTypeMin() - INT8_MIN,
      bytes.type.getStorageTypeMax() - INT8_MIN);
  rewriter.replaceOpWithNewOp<quant::QuantizeCastOp>(
      op, cast<ShapedType>(op.getType()).clone(type), op.getInput());
  return success();
}

static LogicalResult checkTypes(Operation *root) {
  WalkResult walk = root->walk([](Operation *op) -> WalkResult {
    Type type;
    if (isa<quant::QuantizeCastOp>(op))
      type = op->getResult(0).getType();
    else if (isa<quant::DequantizeCastOp>(op))
      type = op->getOperand(0).getType();
    if (!type || Uniform::isSupported(type))
      return WalkResult::advance();
    return op->emitOpError("needs a ranked tensor with one scale, or one for "
                           "each slice along an axis, but has ")
           << type;
  });
  return failure(walk.wasInterrupted());
}

template <typename... OpTs>
static SmallVector<Operation *> collect(Operation *root) {
  SmallVector<Operation *> ops;
  root->walk([&](Operation *op) {
    if (isa<OpTs...>(op))
      ops.push_back(op);
  });
  return ops;
}

/// Upstream's folder takes a `quant.qcast` and a `quant.dcast` to cancel, which
/// drops their rounding and their clamp. So nothing is folded while both exist.
static GreedyRewriteConfig withoutFolding() {
  return GreedyRewriteConfig().enableFolding(false).setUseTopDownTraversal();
}

static LogicalResult rewriteAroundCasts(Operation *root) {
  for (void (*populate)(RewritePatternSet &) : {
           +[](RewritePatternSet &) {},
           +[](RewritePatternSet &patterns) { patterns.add(storeUnsigned); },
           +[](RewritePatternSet &patterns) {
             populateSinkDequantizePatterns(patterns);
             populateConvolutionPatterns(patterns);
           },
           populateHoistQuantizePatterns,
       }) {
    RewritePatternSet patterns(root->getContext());
    populate(patterns);
    patterns.add(foldView<quant::StorageCastOp>)
        .add(foldView<tensor::BitcastOp>);
    tensor::BitcastOp::getCanonicalizationPatterns(patterns,
                                                   root->getContext());
    if (failed(applyBounded(root, std::move(patterns), withoutFolding())))
      return failure();
  }
  // As generics, these can dequantise what they read.
  SmallVector<Operation *> spatial = collect<PoolOp, ResizeOp>(root);
  llvm::erase_if(spatial, [](Operation *op) {
    return !Uniform::behind(op->getOperand(0));
  });
  RewritePatternSet patterns(root->getContext());
  populatePoolToLinalgPatterns(patterns);
  populateResizeToLinalgPatterns(patterns);
  return applyBoundedToOps(
      spatial, std::move(patterns),
      withoutFolding().setStrictness(GreedyRewriteStrictness::ExistingOps));
}

static LogicalResult lowerCasts(Operation *root) {
  IRRewriter rewriter(root->getContext());
  for (Operation *op : collect<quant::QuantizeCastOp>(root)) {
    rewriter.setInsertionPoint(op);
    lowerQuantize(cast<quant::QuantizeCastOp>(op), rewriter);
  }
  for (Operation *op : collect<quant::DequantizeCastOp>(root)) {
    rewriter.setInsertionPoint(op);
    lowerDequantize(cast<quant::DequantizeCastOp>(op), rewriter);
  }
  RewritePatternSet patterns(root->getContext());
  tensor::BitcastOp::getCanonicalizationPatterns(patterns, root->getContext());
  return applyBounded(root, std::move(patterns));
}

namespace {
struct QuantToConvNd : convnd::impl::QuantToConvNdBase<QuantToConvNd> {
  void runOnOperation() final {
    Operation *root = getOperation();
    if (collect<quant::QuantizeCastOp, quant::DequantizeCastOp,
                quant::StorageCastOp>(root)
            .empty())
      return markAllAnalysesPreserved();
    if (failed(checkTypes(root)) || failed(rewriteAroundCasts(root)) ||
        failed(lowerCasts(root)))
      signalPassFailure();
  }
};
} // namespace
