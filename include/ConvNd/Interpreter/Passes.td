// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// The pass that runs the interpreter at compile time.

#ifndef CONVND_INTERPRETER_PASSES_TD
#define CONVND_INTERPRETER_PASSES_TD

include "mlir/Pass/PassBase.td"

def FoldConstants : Pass<"convnd-fold-constants", "::mlir::ModuleOp"> {
  let summary = "Replaces small computations on constants by their values";
  let description = [{
    Interprets each op on tensors that has a decomposition into atoms and depends
    only on constants, such as the scale of a batch norm. Fills and broadcasts
    stay as they are, since their values would only be larger.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect"];
  let options = [
    Option<"maxElements", "max-elements", "int64_t", "16384",
           "The most elements in an operand or result of an op that is folded">,
    Option<"maxOperations", "max-operations", "int64_t", "1 << 20",
           "The most operations in an op that is folded">
  ];
}

#endif // CONVND_INTERPRETER_PASSES_TD
