// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// The passes that let a function's results overwrite its arguments.

#ifndef CONVND_DIALECT_INPLACE_PASSES_H
#define CONVND_DIALECT_INPLACE_PASSES_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Pass/Pass.h"

namespace mlir::convnd {

/// On an entry's result: the position of the argument that it is stored in.
constexpr StringLiteral kOverwritesAttrName = "convnd.overwrites";
/// On a host function's argument: the position of the result that it will hold.
constexpr StringLiteral kResultAttrName = "convnd.result";

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "ConvNd/Dialect/InPlace/Passes.h.inc"

} // namespace mlir::convnd

#endif // CONVND_DIALECT_INPLACE_PASSES_H
