// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Predicts the time of a wgmma schedule.

#ifndef CONVND_LIB_CODEGEN_GPU_HOPPER_COST_H
#define CONVND_LIB_CODEGEN_GPU_HOPPER_COST_H

#include "ConvNd/Codegen/GPU/Coefficients.h"
#include "Plan.h"

namespace mlir::convnd::gpugen {

/// How much larger an extent gets when it is rounded up.
inline double getGrowth(int64_t extent, int64_t multiple) {
  return double(llvm::alignTo(extent, multiple)) / double(extent);
}

/// The model of one folding's plans. A kernel takes the longer of the busiest
/// SM's cycles (Cost.cpp) and its DRAM traffic (CostMemory.cpp).
class WgmmaCost {
public:
  WgmmaCost(const Problem &problem, const Folding &folding,
            const Planner &planner, const GPUTarget &target);

  /// The turns that all blocks take together.
  double countTiles(const WgmmaPlan &plan) const;
  /// The main loop's steps in an average tile.
  double countSteps(const WgmmaPlan &plan) const;
  /// In microseconds.
  double predict(const WgmmaPlan &plan, int64_t split) const;

  /// The bytes that prepacking leaves for split-K's partial sums.
  double workspace = 0;

private:
  /// What one step of the main loop takes the consumers and the producer, and
  /// how long a lone consumer idles.
  struct StepCycles {
    double multiply = 0, load = 0, stall = 0;
  };

  /// What one turn takes an SM's tensor cores, TMA and consumers, and its path
  /// to L2 in all.
  struct TurnCycles {
    TurnCycles &add(const TurnCycles &other, double times);

    double multiply = 0, load = 0, stall = 0, epilogue = 0, traffic = 0;
  };

  StepCycles getGatherCycles(const WgmmaPlan &plan) const;
  double getPrologueCycles(const WgmmaPlan &plan) const;
  double getTMACycles(const WgmmaPlan &plan, double prologue) const;
  StepCycles getStepCycles(const WgmmaPlan &plan) const;
  double getExtraCycles(const WgmmaPlan &plan) const;
  double getEpilogueCycles(const WgmmaPlan &plan, double bytes,
                           bool isSplit) const;
  TurnCycles getMainLoopCycles(const WgmmaPlan &plan, int64_t split) const;
  TurnCycles getTileCycles(const WgmmaPlan &plan, int64_t split) const;
  double countBusySMs(const WgmmaPlan &plan) const;
  double getBusiestCycles(const WgmmaPlan &plan, int64_t split,
                          double tilesPerSM) const;

  void addPacking(const Problem &problem, const Folding &folding);
  /// The cache lines and the sectors that one warp's load of a gather touches.
  std::pair<double, double> getGatherFootprint(const WgmmaPlan &plan) const;
  double countRereadBytes(const WgmmaPlan &plan) const;
  double getStreamingTime(const WgmmaPlan &plan, double waves) const;
  double getPartialStoreTime(const WgmmaPlan &plan) const;
  double getCombineTime(const WgmmaPlan &plan) const;

  // Pair/Cost.cpp.
  void addFollower();
  double getPoolCycles(const WgmmaPlan &plan) const;
  double getNormCycles(const WgmmaPlan &plan) const;
  TurnCycles getPairCycles(const WgmmaPlan &plan) const;

  const Planner &planner;
  /// That of a GEMM which follows.
  std::unique_ptr<WgmmaCost> next;
  const GPUTarget &target;
  const GPUCoefficients::Wgmma &chip;
  const Workload &sizes;
  int64_t outputBytes;
  double prologueInstructions, epilogueInstructions, tensorBytes = 0,
                                                     packTime = 0;
};

} // namespace mlir::convnd::gpugen

#endif // CONVND_LIB_CODEGEN_GPU_HOPPER_COST_H
