// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// The pass that runs the interpreter at compile time.

#ifndef CONVND_INTERPRETER_PASSES_H
#define CONVND_INTERPRETER_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace mlir::convnd {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "ConvNd/Interpreter/Passes.h.inc"

} // namespace mlir::convnd

#endif // CONVND_INTERPRETER_PASSES_H
