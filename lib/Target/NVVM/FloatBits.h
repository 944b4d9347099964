// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Keeps ptxas from converting a float whose low bits are stored.

#ifndef CONVND_LIB_TARGET_NVVM_FLOATBITS_H
#define CONVND_LIB_TARGET_NVVM_FLOATBITS_H

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace mlir::convnd {

/// One instruction with no side effect, as inline assembly.
Value emitPTX(ImplicitLocOpBuilder &b, StringRef instruction,
              StringRef constraints, Type type, ValueRange operands);

/// LLVM stores the low bits of a register with a narrow `st`. If a float
/// instruction wrote that register, ptxas (as of CUDA 13) stores its value as
/// an integer instead. So such bits go through a `mov` that LLVM cannot remove.
void guardFloatBits(LLVM::BitcastOp cast);

/// The bits of a scalar, by a move that LLVM cannot see through.
Value emitMove(ImplicitLocOpBuilder &b, Value number);

} // namespace mlir::convnd

#endif // CONVND_LIB_TARGET_NVVM_FLOATBITS_H
