// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// The results that overwrite arguments, and the ops that touch their storage.

#ifndef CONVND_DIALECT_UTILS_OVERWRITES_H
#define CONVND_DIALECT_UTILS_OVERWRITES_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::convnd {

/// On an entry's result: the position of the argument that it is stored in.
constexpr StringLiteral kOverwritesAttrName = "convnd.overwrites";
/// On a host function's argument: the position of the result that it will hold.
constexpr StringLiteral kResultAttrName = "convnd.result";

struct Update {
  /// An operand of the function's return.
  OpOperand *result;
  BlockArgument argument;
};

/// Reads a function's `convnd.overwrites` marks. Fails with a diagnostic.
FailureOr<SmallVector<Update>> getUpdates(func::FuncOp function);

/// The uses of the elements of a tensor or memref, directly or through views.
SmallVector<OpOperand *> getAccesses(Value value);

/// The tensor or memref that `value` is a view of.
Value skipViews(Value value);

/// The same, but only through views that keep every element where it is.
Value skipReshapes(Value value);

} // namespace mlir::convnd

#endif // CONVND_DIALECT_UTILS_OVERWRITES_H
