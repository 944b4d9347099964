// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Pads a chunk where it meets an end of its signal. That place moves through
// the chunks, and so is no clause of an op.

#ifndef CONVND_LIB_TRANSFORMS_RANGES_EDGES_H
#define CONVND_LIB_TRANSFORMS_RANGES_EDGES_H

#include "Parts.h"

namespace mlir::convnd {

/// Where a signal starts and ends, in the positions of the chunk at hand.
struct Edges {
  /// The frames since the start, for each element of the batch or for all. Null
  /// if the start does not matter.
  Value frames;
  int64_t rate = 1;
  /// An index; null if the end does not matter.
  Value end;
};

/// What an op with constant padding reads outside its input.
Value buildPaddingValue(ImplicitLocOpBuilder &b, Operation *op);

/// Replaces the elements of `part` that lie outside the signal. `batchDim` is
/// the dimension that `edges.frames` has, if any.
Value fillOutside(ImplicitLocOpBuilder &b, const Part &part,
                  std::optional<unsigned> batchDim, const Edges &edges,
                  Value padding);

/// Gathers `positions` of the expanded signal, `size` in all, with the padding
/// mode and the input repeat of `window`.
Value gatherPadded(ImplicitLocOpBuilder &b, const Part &part,
                   std::optional<unsigned> batchDim, const Edges &edges,
                   const WindowAxis &window, Interval positions,
                   OpFoldResult size);

/// Turns the averages of whole windows into those of the taps that lie inside.
Value averageInside(ImplicitLocOpBuilder &b, const Part &averages,
                    std::optional<unsigned> batchDim, const Edges &edges,
                    const AxisRead &read);

} // namespace mlir::convnd

#endif // CONVND_LIB_TRANSFORMS_RANGES_EDGES_H
