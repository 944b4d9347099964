// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// The pass that shows the atom analysis.

#ifndef CONVND_ANALYSIS_PASSES_H
#define CONVND_ANALYSIS_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace mlir::convnd {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "ConvNd/Analysis/Passes.h.inc"

} // namespace mlir::convnd

#endif // CONVND_ANALYSIS_PASSES_H
