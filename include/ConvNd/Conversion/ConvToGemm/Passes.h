// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// From a convolution to a gather and a contraction, and on to one kernel's op.

#ifndef CONVND_CONVERSION_CONVTOGEMM_PASSES_H
#define CONVND_CONVERSION_CONVTOGEMM_PASSES_H

#include "mlir/Pass/Pass.h"

namespace mlir::convnd {

/// convnd.conv -> convnd.im2col and convnd.gemm
void populateConvToGemmPatterns(RewritePatternSet &patterns);

/// convnd.gemm of convnd.im2col -> convnd.implicit_gemm
void populateFoldGatherPatterns(RewritePatternSet &patterns);

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "ConvNd/Conversion/ConvToGemm/Passes.h.inc"

} // namespace mlir::convnd

#endif // CONVND_CONVERSION_CONVTOGEMM_PASSES_H
