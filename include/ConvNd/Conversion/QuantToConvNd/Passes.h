// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// From upstream's quantised types and casts to convnd and linalg on integers.

#ifndef CONVND_CONVERSION_QUANTTOCONVND_PASSES_H
#define CONVND_CONVERSION_QUANTTOCONVND_PASSES_H

#include "mlir/Pass/Pass.h"

namespace mlir::convnd {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "ConvNd/Conversion/QuantToConvNd/Passes.h.inc"

} // namespace mlir::convnd

#endif // CONVND_CONVERSION_QUANTTOCONVND_PASSES_H
