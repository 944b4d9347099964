// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// The passes that compute a network range by range along an axis.

#ifndef CONVND_TRANSFORMS_RANGES_PASSES_H
#define CONVND_TRANSFORMS_RANGES_PASSES_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Pass/Pass.h"

namespace mlir::convnd {

/// On a function that `--convnd-limit-memory` has planned: the bytes of
/// workspace that the plan is expected to take.
constexpr StringLiteral kEstimateAttrName = "convnd.estimated_bytes";

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "ConvNd/Transforms/Ranges/Passes.h.inc"

} // namespace mlir::convnd

#endif // CONVND_TRANSFORMS_RANGES_PASSES_H
