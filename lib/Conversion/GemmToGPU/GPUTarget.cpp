// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// What the GPU schedules know about a device.

#include "ConvNd/Conversion/GemmToGPU/GPUTarget.h"
#include "llvm/ADT/StringRef.h"

using namespace mlir;
using namespace mlir::convnd;

std::optional<GPUTarget> GPUTarget::get(StringRef chip, int64_t multiprocessors,
                                        bool fastMath) {
  static constexpr unsigned known[] = {70, 72,  75,  80,  86,  87,  88, 89,
                                       90, 100, 101, 103, 110, 120, 121};
  GPUTarget target;
  target.allowsTF32 = fastMath;
  if (!chip.empty()) {
    unsigned &number = target.computeCapability;
    if (!chip.consume_front("sm_") || chip.consumeInteger(10, number) ||
        !llvm::is_contained(known, number) ||
        !(chip.empty() || (chip == "a" && number >= 90)))
      return std::nullopt;
    target.hasWarpgroupMMA = number == 90 && chip == "a";
    target.multiprocessors = number >= 90 ? 132 : 108;
  }
  if (multiprocessors > 0)
    target.multiprocessors = multiprocessors;
  return target;
}
