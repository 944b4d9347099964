// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Folds each im2col gather into the contractions that read it.

#include "ConvNd/Conversion/ConvToGemm/Passes.h"
#include "ConvNd/Dialect/IR/Ops.h"
#include "ConvNd/Dialect/IR/Shapes.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"

namespace mlir::convnd {
#define GEN_PASS_DEF_FOLDGATHER
#include "ConvNd/Conversion/ConvToGemm/Passes.h.inc"
} // namespace mlir::convnd

using namespace mlir;
using namespace mlir::convnd;

/// Adds the bias, if there is one, and rounds.
static void buildEpilogue(OpBuilder &builder, Region &epilogue, GemmOp gemm) {
  OpBuilder::InsertionGuard guard(builder);
  Location loc = gemm.getLoc();
  Type sumType = gemm.getAccumulatorType();
  Block *block = builder.createBlock(&epilogue, {}, sumType, loc);
  auto convert = [&](Value value, Type type) {
    return convertScalarToDtype(builder, loc, value, type,
                                /*isUnsignedCast=*/false);
  };

  Value sum = block->getArgument(0);
  if (auto bias = gemm.getBias()) {
    Value term = convert(
        block->addArgument(bias.getType().getElementType(), loc), sumType);
    sum = ArithBuilder(builder, loc).add(sum, term);
  }
  YieldOp::create(builder, loc, convert(sum, gemm.getType().getElementType()));
}

static LogicalResult foldGather(GemmOp gemm, PatternRewriter &rewriter) {
  auto gather = gemm.getPatches().getDefiningOp<Im2colOp>();
  if (!gather)
    return rewriter.notifyMatchFailure(gemm, "the patches are not gathered");
  auto layout = ConvLayoutAttr::getChecked(
      [&] { return emitNothing(gemm.getContext()); }, gemm.getContext(),
      gather.getLayout(), gemm.getFilterLayout(), gemm.getResultLayout());
  if (!layout || layout.getNumAxes() != gather.getWindow().getNumAxes())
    return rewriter.notifyMatchFailure(gemm, "no layout names some axis");

  Location loc = gemm.getLoc();
  ReifiedRankedShapedTypeDims shapes;
  if (failed(gemm.reifyResultShapes(rewriter, shapes)))
    return failure();
  Value output =
      tensor::EmptyOp::create(rewriter, loc, gemm.getType(),
                              decomposeMixedValues(shapes.front()).second);

  SmallVector<Value> extras;
  SmallVector<Attribute> extraLayouts;
  if (gemm.getBias()) {
    extras.push_back(gemm.getBias());
    extraLayouts.push_back(LayoutAttr::get(
        gemm.getContext(), LayoutDim(Role::k(), /*grouped=*/true)));
  }
  auto fused = ImplicitGemmOp::create(
      rewriter, loc, gemm.getType(), gather.getInput(), gemm.getFilter(),
      gather.getZeroPoint(), gemm.getZeroPoint(), extras, output, layout,
      gather.getWindow(), gather.getType().getDimSize(0),
      gather.getStaticZeroPoint(), gemm.getStaticZeroPoint(),
      rewriter.getArrayAttr(extraLayouts), gemm.getScheduleAttr());
  fused->setDiscardableAttrs(gemm->getDiscardableAttrDictionary());
  buildEpilogue(rewriter, fused.getEpilogue(), gemm);
  rewriter.replaceOp(gemm, fused);
  return success();
}

void convnd::populateFoldGatherPatterns(RewritePatternSet &patterns) {
  patterns.add(foldGather);
}

namespace {
struct FoldGather : convnd::impl::FoldGatherBase<FoldGather> {
  void runOnOperation() final {
    RewritePatternSet patterns(&getContext());
    populateFoldGatherPatterns(patterns);
    walkAndApplyPatterns(getOperation(), std::move(patterns));
    getOperation()->walk([](Im2colOp gather) {
      if (gather.use_empty())
        gather.erase();
    });
  }
};
} // namespace
