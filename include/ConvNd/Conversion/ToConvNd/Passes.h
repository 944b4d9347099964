// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// From other dialects' convolutions, and from lowered ones, to convnd ops.

#ifndef CONVND_CONVERSION_TOCONVND_PASSES_H
#define CONVND_CONVERSION_TOCONVND_PASSES_H

#include "mlir/Pass/Pass.h"

namespace mlir::convnd {

/// convnd.gemm of convnd.im2col -> convnd.conv
void populateGemmToConvPatterns(RewritePatternSet &patterns);

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "ConvNd/Conversion/ToConvNd/Passes.h.inc"

} // namespace mlir::convnd

#endif // CONVND_CONVERSION_TOCONVND_PASSES_H
