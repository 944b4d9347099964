// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// An operand's stages in shared memory.

#ifndef CONVND_LIB_CONVERSION_GEMMTOGPU_STAGED_SHAREDTILE_H
#define CONVND_LIB_CONVERSION_GEMMTOGPU_STAGED_SHAREDTILE_H

#include "Plan.h"

namespace mlir::convnd::gpugen::staged {

struct SharedTile {
  /// Whether tiles take dynamic shared memory, which a launch must ask for.
  /// NVIDIA gives no more than 48 KiB otherwise.
  static bool isDynamic(const GPUTarget &target) {
    return target.computeCapability > 0;
  }

  /// The tiles of the input and the filter, in the launch being emitted.
  static std::pair<SharedTile, SharedTile> allocate(Emitter &emitter,
                                                    const Plan &plan);

  /// The elements from a stage's start to a point of it.
  Idx getOffset(Idx row, Idx column) const {
    return plan.storesAlongDepth ? row * plan.pitch + column
                                 : column * plan.pitch + row;
  }
  Idx getStart(Idx stage) const { return stage * plan.getStageSize(); }

  /// `buffer`, as matrix instructions take it: signedness is theirs to state.
  Value getSignlessBuffer(Emitter &emitter) const;

  const TilePlan &plan;
  /// A `memref<NxT>` in workgroup memory.
  Value buffer;
};

/// A new `memref<NxT>` in the workgroup memory of the launch being emitted.
Value addWorkgroupBuffer(Emitter &emitter, Type elementType, int64_t size);

} // namespace mlir::convnd::gpugen::staged

#endif // CONVND_LIB_CONVERSION_GEMMTOGPU_STAGED_SHAREDTILE_H
