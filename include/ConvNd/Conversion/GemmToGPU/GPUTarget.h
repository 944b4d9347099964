// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// What the GPU schedules know about a device.

#ifndef CONVND_CONVERSION_GEMMTOGPU_GPUTARGET_H
#define CONVND_CONVERSION_GEMMTOGPU_GPUTARGET_H

#include "mlir/Support/LLVM.h"

#include <optional>

namespace mlir::convnd {

struct GPUTarget {
  /// Takes `sm_70` or later, or "" for no vendor in particular. With 0
  /// `multiprocessors`, uses the chip's usual count.
  static std::optional<GPUTarget>
  get(StringRef chip, int64_t multiprocessors = 0, bool fastMath = false);

  bool canOverlapLaunches() const { return computeCapability >= 90; }

  /// NVIDIA's, times 10; 0 for other vendors.
  unsigned computeCapability = 0;
  /// Whether it has Hopper's `wgmma` and tensor copy engine.
  bool hasWarpgroupMMA = false;
  bool allowsTF32 = false;
  int64_t multiprocessors = 64;
};

} // namespace mlir::convnd

#endif // CONVND_CONVERSION_GEMMTOGPU_GPUTARGET_H
