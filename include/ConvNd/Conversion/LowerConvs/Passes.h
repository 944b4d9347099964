// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// The pass that compiles only the convolutions of another compiler's module.

#ifndef CONVND_CONVERSION_LOWERCONVS_PASSES_H
#define CONVND_CONVERSION_LOWERCONVS_PASSES_H

#include "mlir/Pass/Pass.h"

namespace mlir::convnd {

/// On a convolution: `only-marked` takes it.
constexpr StringLiteral kLowerAttrName = "convnd.lower";

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "ConvNd/Conversion/LowerConvs/Passes.h.inc"

} // namespace mlir::convnd

#endif // CONVND_CONVERSION_LOWERCONVS_PASSES_H
