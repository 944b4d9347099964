// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Predicts the time of a direct kernel.

#ifndef CONVND_LIB_CODEGEN_GPU_DIRECT_COST_H
#define CONVND_LIB_CODEGEN_GPU_DIRECT_COST_H

#include "Direct.h"

namespace mlir::convnd::gpugen {

/// An SM is bound by the instructions that it issues, by the cache lines that
/// its warps touch, or by the latency that they cannot hide.
class DirectCost {
public:
  /// What a thread can have without spilling.
  static constexpr double kMaxRegisters = 250;

  /// What a warp pays for one operand: the elements and instructions of each
  /// thread, and the cache lines that those instructions touch.
  struct Traffic {
    double elements, instructions, lines;
  };
  /// What a schedule asks of its threads, if the reduction is not split.
  struct Work {
    double threads, steps, registers;
    bool spills;
    /// Of one step.
    double products;
    Traffic input, filter, output;
  };

  DirectCost(const Problem &problem, const GPUTarget &target);

  Work getWork(const DirectSchedule &schedule) const;
  /// How many warps the registers of an SM hold.
  static double countResidentWarps(const Work &work);
  /// In microseconds.
  double predict(const DirectSchedule &schedule, const Work &work) const;

  const Workload sizes;
  const SmallVector<Role> order;
  const std::optional<Role> interleaved;

private:
  /// A thread's box of an operand: each role, its span and its whole extent.
  using Spans = SmallVector<std::tuple<Role, int64_t, Idx>, 12>;

  int64_t getExtent(Role role) const;
  Traffic getTraffic(const DirectSchedule &schedule, const View &view,
                     const Spans &spans, bool slides) const;
  Traffic getFilterTraffic(const DirectSchedule &schedule,
                           const Spans &spans) const;
  double countRegisters(const DirectSchedule &schedule, const Work &work,
                        double inputsPerLoad) const;

  const GPUTarget &target;
  Problem dense;
  double prologueOps, epilogueOps;
};

} // namespace mlir::convnd::gpugen

#endif // CONVND_LIB_CODEGEN_GPU_DIRECT_COST_H
