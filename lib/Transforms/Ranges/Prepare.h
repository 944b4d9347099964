// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Brings a function into the few ops whose axes are known.

#ifndef CONVND_LIB_TRANSFORMS_RANGES_PREPARE_H
#define CONVND_LIB_TRANSFORMS_RANGES_PREPARE_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::convnd {

/// Generalizes, and folds padding into the convolutions, as the front pipeline
/// does before `--convnd-limit-memory`.
LogicalResult prepareForRanges(func::FuncOp function);

/// The same, and it also finds the padding in concats and in dynamic pads.
/// Padding that is an op of its own would delay a stream by its amount.
LogicalResult prepareToStream(func::FuncOp function);

} // namespace mlir::convnd

#endif // CONVND_LIB_TRANSFORMS_RANGES_PREPARE_H
