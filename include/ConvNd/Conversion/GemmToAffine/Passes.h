// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// The passes that make CPU kernels.

#ifndef CONVND_CONVERSION_GEMMTOAFFINE_PASSES_H
#define CONVND_CONVERSION_GEMMTOAFFINE_PASSES_H

#include "mlir/Pass/Pass.h"

namespace mlir::convnd {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "ConvNd/Conversion/GemmToAffine/Passes.h.inc"

} // namespace mlir::convnd

#endif // CONVND_CONVERSION_GEMMTOAFFINE_PASSES_H
