// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Casts between f32 and bytes, which bound the speed of a quantised layer.

#ifndef CONVND_LIB_TARGET_NVVM_BYTECASTS_H
#define CONVND_LIB_TARGET_NVVM_BYTECASTS_H

#include "mlir/Dialect/Arith/IR/Arith.h"

namespace mlir::convnd {

/// Replaces an `arith.fptosi` or `arith.fptoui` of a vector that has been
/// rounded to even. One instruction rounds, saturates and packs two lanes.
LogicalResult roundToBytesInPairs(Operation *cast);

/// Replaces an `arith.uitofp` of whole words of bytes that only a `math.fma`
/// reads, to multiply it by a constant.
LogicalResult widenBytesAsSubnormals(Operation *cast);

/// Replaces an `arith.sitofp` or `arith.uitofp` of whole words of bytes.
void widenBytesByAdding(Operation *cast);

/// Replaces a minimum or a maximum of whole words of bytes by two of
/// half-words.
void compareBytesInPairs(Operation *op);

/// Bytes pass through shared memory in 16 bits. LLVM would move them one by
/// one.
void spreadPair(arith::ExtUIOp op);
void gatherLowBytes(arith::TruncIOp op);

} // namespace mlir::convnd

#endif // CONVND_LIB_TARGET_NVVM_BYTECASTS_H
