// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// The direct family: each thread slides the window over a tile of outputs that
// it keeps in registers. It runs every problem on every GPU, and it is the fast
// schedule for depthwise layers.

#ifndef CONVND_LIB_CODEGEN_GPU_DIRECT_DIRECT_H
#define CONVND_LIB_CODEGEN_GPU_DIRECT_DIRECT_H

#include "../Launch.h"
#include "../Packing.h"
#include "../Schedule.h"

namespace mlir::convnd::gpugen {

struct DirectSchedule {
  static constexpr StringLiteral kFamily = "direct";

  Parameters getParameters(unsigned numAxes);
  llvm::Error check(const Problem &problem, const GPUTarget &target) const;
  /// The microseconds of a legal schedule, by the cost model.
  double predict(const Problem &problem, const GPUTarget &target) const;
  /// Packs the operands, and returns the problem that `emit` takes.
  Problem rewrite(Packer &packer, const Problem &problem,
                  const GPUTarget &target) const;
  /// The parts that the kernel gives of each combiner's result.
  Idx countCombinedParts(const Problem &problem) const;
  void emit(GPUEmitter &emitter, const Problem &problem) const;
  static std::vector<Ranked<DirectSchedule>> rank(const Problem &problem,
                                                  const GPUTarget &target);

  /// The fewest microseconds in which any schedule does so many operations.
  static double getFloor(double operations, const GPUTarget &target);

  double countSums() const;
  /// The tile's extent along a role of the output.
  int64_t getTile(Role role) const;
  /// How many of an axis's `filter` taps one step takes.
  int64_t getUnrolledTaps(unsigned axis, unsigned numAxes,
                          int64_t filter) const {
    return axis + unroll >= numAxes ? std::clamp<int64_t>(filter, 1, taps) : 1;
  }

  int64_t n = 1, g = 1, k = 1;
  PerAxis outputs;
  /// Input channels in one step of the reduction.
  int64_t c = 1;
  /// How many of the innermost axes have their taps unrolled. Only there do a
  /// tile's outputs share the inputs that they load.
  int64_t unroll = 0;
  /// The most taps of one axis that are unrolled.
  int64_t taps = 32;
  /// Whether the filter is first copied so that a warp reads it contiguously.
  int64_t pack = 0;
  /// The number of parts that the reduction is split into.
  int64_t split = 1;
};

/// The role along which a long reduction runs through memory, if any.
/// Neighbouring threads then take neighbouring steps of it.
std::optional<Role> getInterleavedRole(const Problem &problem);

/// The output's roles in the order that threads run through them, slowest
/// first.
SmallVector<Role> getThreadOrder(const Problem &problem);

} // namespace mlir::convnd::gpugen

#endif // CONVND_LIB_CODEGEN_GPU_DIRECT_DIRECT_H
