// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Casts between f32 and small integers, by an addition in place of a conversion.

#ifndef CONVND_DIALECT_CONVND_UTILS_SMALLCASTS_H
#define CONVND_DIALECT_CONVND_UTILS_SMALLCASTS_H

namespace mlir {
class Operation;
} // namespace mlir

namespace mlir::convnd {

/// Replaces an `arith.fptosi` or `arith.fptoui` to at most 16 bits, if its
/// operand is an f32 that has been rounded to even and perhaps clamped.
void roundByAdding(Operation *cast);

/// Replaces an `arith.sitofp` or `arith.uitofp` from 8 bits to f32.
void widenByAdding(Operation *cast);

} // namespace mlir::convnd

#endif // CONVND_DIALECT_CONVND_UTILS_SMALLCASTS_H
