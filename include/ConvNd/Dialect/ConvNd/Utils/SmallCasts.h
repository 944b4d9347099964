// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Rounds an f32 to a small integer without the two conversions that spell it.

#ifndef CONVND_DIALECT_CONVND_UTILS_SMALLCASTS_H
#define CONVND_DIALECT_CONVND_UTILS_SMALLCASTS_H

#include "mlir/IR/Builders.h"

namespace mlir::convnd {

/// Returns a value that rounds to `value`, if that is a rounding to even and
/// then clamps by whole numbers. Returns null otherwise.
Value skipRounding(OpBuilder &b, Value value);

/// The number in a constant, or in each lane of a broadcast one.
std::optional<double> getSplatNumber(Value value);

/// Skips the op that gives `value`, if it is a clamp `OpT` at `bound`.
template <typename OpT>
Value skipBound(Value value, double bound) {
  auto op = value.getDefiningOp<OpT>();
  return op && getSplatNumber(op.getRhs()) == bound ? op.getLhs() : value;
}

/// Replaces an `arith.fptosi` or `arith.fptoui` to at most 16 bits, if its
/// operand is an f32 that has been rounded to even and perhaps clamped.
void roundByAdding(Operation *cast);

} // namespace mlir::convnd

#endif // CONVND_DIALECT_CONVND_UTILS_SMALLCASTS_H
