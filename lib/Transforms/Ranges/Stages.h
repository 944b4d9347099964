// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Cuts a function into stages, between which a host exchanges tensors.

#ifndef CONVND_LIB_TRANSFORMS_RANGES_STAGES_H
#define CONVND_LIB_TRANSFORMS_RANGES_STAGES_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::convnd {

struct Message {
  /// For one that is received, a `tensor.empty` that stands for it.
  Value tensor;
  int64_t peer;
};

struct Exchange {
  /// The last op of the stage before it.
  Operation *after = nullptr;
  SmallVector<Message> sends, receives;
};

/// Replaces `function` by one more stage than there are exchanges. An op that
/// reads only weights, or no tensor, is repeated by each stage that needs it.
void splitIntoStages(func::FuncOp function, ArrayRef<Exchange> exchanges);

} // namespace mlir::convnd

#endif // CONVND_LIB_TRANSFORMS_RANGES_STAGES_H
