// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// What the GPUs' timers share.

#ifndef CONVND_LIB_RUNTIME_TIMING_H
#define CONVND_LIB_RUNTIME_TIMING_H

#include <algorithm>

namespace mlir::convnd::runtime {

constexpr double kShortestCallMs = 2e-3;

/// How many calls fill a sample. They are all queued at once, hence the bound.
inline int countCalls(double sampleMs, double callMs) {
  return static_cast<int>(
      std::clamp(sampleMs / std::max(callMs, kShortestCallMs), 1.0, 1e5));
}

} // namespace mlir::convnd::runtime

#endif // CONVND_LIB_RUNTIME_TIMING_H
