// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Raises an im2col gather and its contraction to a convolution.

#include "Import.h"

#include "ConvNd/Conversion/ConvToGemm/ConvToGemm.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"

namespace mlir::convnd {
#define GEN_PASS_DEF_GEMMTOCONV
#include "ConvNd/Conversion/ToConvNd/Passes.h.inc"
} // namespace mlir::convnd

using namespace mlir;
using namespace mlir::convnd;

static LogicalResult raiseGemm(GemmOp gemm, PatternRewriter &rewriter) {
  FailureOr<ConvLayoutAttr> layout = matchGatheredGemm(rewriter, gemm);
  if (failed(layout))
    return failure();
  auto gather = gemm.getPatches().getDefiningOp<Im2colOp>();
  PatchDims dims = PatchDims::of(gather.getType());

  ImplicitLocOpBuilder b(gemm.getLoc(), rewriter);
  ConvOp conv =
      buildConv(b, gemm.getType(), gather.getInput(), gemm.getFilter(), *layout,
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
  replaceGatheredGemm(rewriter, gemm, conv);
  return success();
}

void convnd::populateGemmToConvPatterns(RewritePatternSet &patterns) {
  patterns.add(raiseGemm);
}

namespace {
struct GemmToConv : convnd::impl::GemmToConvBase<GemmToConv> {
  void runOnOperation() final {
    if (failed(rewriteGemms(getOperation(), populateGemmToConvPatterns)))
      signalPassFailure();
  }
};
} // namespace
