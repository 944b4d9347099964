// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Rewrites a problem so that matrix instructions fit it: enough channels,
// stored contiguously and aligned, and plain zero padding.

#ifndef CONVND_LIB_CONVERSION_GEMMTOGPU_FOLDING_H
#define CONVND_LIB_CONVERSION_GEMMTOGPU_FOLDING_H

#include "Copy.h"
#include "Schedule.h"

namespace mlir::convnd::gpugen {

struct Folding {
  /// This many groups become one, with a block-diagonal filter.
  int64_t groups = 1;
  /// This many taps of each axis become channels. For the stride, that is
  /// space-to-depth, and the input does not grow.
  PerAxis taps;
};

class FoldedProblem {
public:
  /// What a loader can take without a copy.
  static constexpr int64_t kMaxStride = 8;
  static constexpr unsigned kMaxSeparateAxes = 3;

  static llvm::Error check(const Problem &source, const Folding &folding);
  FoldedProblem(const Problem &source, const Folding &folding);

  /// Launches the copies, if any, and returns the folded problem. In its input
  /// `(g, c)` is contiguous. In its filter `c` is, and the taps are dense.
  Problem pack(GPUEmitter &emitter) const;
  void release(GPUEmitter &emitter, const Problem &packed) const;

  /// The folded problem, without the input's and filter's views.
  Problem shape;
  Type inputType, filterType;
  bool copiesInput = false, copiesFilter = false;
  /// How many of `shape.c` channels are not there just for alignment.
  int64_t usedChannels = 1;

private:
  /// A folded channel is a number in these digits: `c`, `g` and axes.
  struct Digit {
    Role role;
    int64_t extent;
  };

  ByRole splitChannel(Idx channel) const;
  bool storesChannelsAsOne(const View &view) const;
  bool canReadInput() const;
  bool canReadFilter() const;
  bool mustExpand(unsigned number) const;
  void expandAxis(unsigned number);
  Copy getInputCopy(Value destination) const;
  Copy getFilterCopy(Value destination) const;

  Problem source;
  Folding folding;
  /// Outermost first, as the input stores them.
  SmallVector<Digit> digits;
  /// For an axis whose padding is copied too: the positions from one element of
  /// the copy to the next.
  SmallVector<std::optional<int64_t>> spacing;
};

} // namespace mlir::convnd::gpugen

#endif // CONVND_LIB_CONVERSION_GEMMTOGPU_FOLDING_H
