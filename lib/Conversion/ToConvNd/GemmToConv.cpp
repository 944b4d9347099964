// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Raises an im2col gather and its contraction to a convolution.

#include "Import.h"

#include "ConvNd/Dialect/IR/Shapes.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace mlir::convnd {
#define GEN_PASS_DEF_GEMMTOCONV
#include "ConvNd/Conversion/ToConvNd/Passes.h.inc"
} // namespace mlir::convnd

using namespace mlir;
using namespace mlir::convnd;

static LogicalResult raiseGemm(GemmOp gemm, PatternRewriter &rewriter) {
  auto gather = gemm.getPatches().getDefiningOp<Im2colOp>();
  if (!gather)
    return rewriter.notifyMatchFailure(gemm, "the patches are not gathered");
  auto layout = ConvLayoutAttr::getChecked(
      [&] { return emitNothing(gemm.getContext()); }, gemm.getContext(),
      gather.getLayout(), gemm.getFilterLayout(), gemm.getResultLayout());
  PatchDims dims = PatchDims::of(gather.getType());
  if (!layout || layout.getNumAxes() != dims.numAxes)
    return rewriter.notifyMatchFailure(gemm, "no layout names some axis");

  ImplicitLocOpBuilder b(gemm.getLoc(), rewriter);
  ConvOp conv =
      buildConv(b, gemm.getType(), gather.getInput(), gemm.getFilter(), layout,
                gather.getWindow(), gather.getType().getDimSize(dims.g()));
  for (auto [operand, value] :
       {std::pair(&ConvOp::getBiasMutable, gemm.getBias()),
        std::pair(&ConvOp::getInputZeroPointMutable, gather.getZeroPoint()),
        std::pair(&ConvOp::getFilterZeroPointMutable, gemm.getZeroPoint())})
    if (value)
      (conv.*operand)().assign(value);
  conv.setStaticInputZeroPoint(gather.getStaticZeroPoint());
  conv.setStaticFilterZeroPoint(gemm.getStaticZeroPoint());
  conv.setScheduleAttr(gemm.getScheduleAttr());
  SmallVector<OpFoldResult> sizes =
      getMixedValues(gather.getType().getShape(), gather.getDynamicSizes(), b);
  fitToExtents(conv, ArrayRef(sizes).slice(dims.output(0), dims.numAxes));
  rewriter.replaceOp(gemm, conv);
  return success();
}

void convnd::populateGemmToConvPatterns(RewritePatternSet &patterns) {
  patterns.add(raiseGemm);
}

namespace {
struct GemmToConv : convnd::impl::GemmToConvBase<GemmToConv> {
  void runOnOperation() final {
    RewritePatternSet patterns(&getContext());
    populateGemmToConvPatterns(patterns);
    if (failed(applyPatternsGreedily(getOperation(), std::move(patterns))))
      signalPassFailure();
  }
};
} // namespace
