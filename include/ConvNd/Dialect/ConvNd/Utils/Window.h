// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// What a window's clauses mean for indices and for whole tensors.

#ifndef CONVND_DIALECT_CONVND_UTILS_WINDOW_H
#define CONVND_DIALECT_CONVND_UTILS_WINDOW_H

#include "ConvNd/Dialect/ConvNd/IR/WindowAxis.h"
#include "ConvNd/Dialect/ConvNd/Utils/Expr.h"

namespace mlir::convnd {

/// The element that `position` of the expanded input reads under the axis's
/// padding mode and input repeat. Constant padding is the caller's to apply.
Expr getSourceIndex(const WindowAxis &axis, const Expr &position,
                    const Expr &inputExtent);

/// The least value of `type`, which as padding a maximum ignores.
Value buildLeast(ImplicitLocOpBuilder &b, Type type);

/// Returns `input` with `steps[i] - 1` zeros between the elements of dimension
/// `i`, and `lows[i]` zeros before them.
Value buildSpreadOut(ImplicitLocOpBuilder &b, Value input,
                     ArrayRef<int64_t> steps, ArrayRef<OpFoldResult> lows);

} // namespace mlir::convnd

#endif // CONVND_DIALECT_CONVND_UTILS_WINDOW_H
