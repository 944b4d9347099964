// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Emits gpu.launch regions.

#ifndef CONVND_LIB_CODEGEN_GPU_LAUNCH_H
#define CONVND_LIB_CODEGEN_GPU_LAUNCH_H

#include "ConvNd/Codegen/Common/Emitter.h"
#include "ConvNd/Codegen/GPU/GPUTarget.h"

namespace mlir::convnd::gpugen {

/// On an op whose kernels take their blocks and tiles from the last to the
/// first.
constexpr StringLiteral kBackwardsAttrName = "convnd.backwards";

/// An emitter that knows its device.
class GPUEmitter : public Emitter {
public:
  GPUEmitter(Operation *op, const GPUTarget &target);

  struct Grid {
    Idx blocks;
    int64_t threads = 256;
    int64_t sharedBytes = 0;
    /// Caps registers so that this many blocks fit on a multiprocessor.
    std::optional<int64_t> residentBlocks = std::nullopt;
  };

  /// A launch over a 1-D grid. `body` must call `awaitPreviousLaunch` before it
  /// touches global memory.
  Operation *launch(StringRef label, const Grid &grid,
                    function_ref<void(Idx block, Idx thread)> body);
  void awaitPreviousLaunch();
  /// Which of `count` blocks or tiles is taken at turn `index`.
  Idx orient(Idx index, Idx count) const;

  /// A launch with one thread for each index below `count`. With
  /// `residentBlocks`, threads may take all the registers that those leave.
  void forEach(StringRef label, Idx count, function_ref<void(Idx)> body,
               int64_t threads = 256,
               std::optional<int64_t> residentBlocks = std::nullopt);

  /// Runs `body` in the thread of `block` whose index is below `count`, if any.
  void forThread(Idx block, Idx thread, int64_t threads, Idx count,
                 function_ref<void(Idx)> body);

  const GPUTarget &target;

private:
  Narrowing inKernels = Narrowing::IfProven;
  bool goesBackwards;
};

} // namespace mlir::convnd::gpugen

#endif // CONVND_LIB_CODEGEN_GPU_LAUNCH_H
