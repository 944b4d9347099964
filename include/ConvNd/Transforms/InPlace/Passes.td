// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// The passes that let a function's results overwrite its arguments.

#ifndef CONVND_TRANSFORMS_INPLACE_PASSES_TD
#define CONVND_TRANSFORMS_INPLACE_PASSES_TD

include "mlir/Pass/PassBase.td"

def OrderUpdates : Pass<"convnd-order-updates", "::mlir::func::FuncOp"> {
  let summary = "Computes a new value after the last reader of the old one";
  let description = [{
    Works on tensors. The op that makes a result marked `convnd.overwrites = I`
    moves behind the other readers of argument `I`, with the ops that need it.
    If the argument's one reader is elementwise and also reads the new value,
    that op stores it.
  }];
  let dependentDialects = ["::mlir::tensor::TensorDialect"];
}

def OverwriteArguments
    : Pass<"convnd-overwrite-arguments", "::mlir::func::FuncOp"> {
  let summary = "Stores results in the arguments that they overwrite";
  let description = [{
    Works on memrefs. A result marked `convnd.overwrites = I` leaves the
    signature, and argument `I` is marked `convnd.result` with its position.
    The ops that make the result write the argument itself, unless the old value
    is needed for longer; then the result is copied there last.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::cf::ControlFlowDialect",
    "::mlir::memref::MemRefDialect"
  ];
}

def FuseUpdates : Pass<"convnd-fuse-updates", "::mlir::func::FuncOp"> {
  let summary = "Does nothing";
  let description = [{
    Pipelines that name it still run. `--convnd-fuse` merges an update of
    several tensors into an epilogue, as it does any other elementwise op.
  }];
}

#endif // CONVND_TRANSFORMS_INPLACE_PASSES_TD
