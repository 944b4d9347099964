// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Reduces what a block stores, for the combiners.
//
// Each thread reduces the pixels that it stores. The block then meets in shared
// memory, and writes one part for each channel of its tile.

#ifndef CONVND_LIB_CODEGEN_GPU_STAGED_COMBINE_H
#define CONVND_LIB_CODEGEN_GPU_STAGED_COMBINE_H

#include "Epilogue.h"

#include <map>

namespace mlir::convnd::gpugen::staged {

class Combine {
public:
  /// Says why a plan cannot run the problem's combiners, if it has any.
  static llvm::Error check(const StagedPlan &plan, const Problem &problem);
  static int64_t getSharedBytes(const StagedPlan &plan);
  /// Whether each image has totals of its own, and so tiles of its own.
  static bool isByImage(const Problem &problem) {
    return problem.combiner &&
           !problem.combined.front().strides[Role::n()].is(0);
  }
  /// A lane's number among those of its warp that hold the same channels, and
  /// their count.
  static std::pair<Idx, int64_t> rankLanes(const StagedPlan &plan, Idx lane);

  Combine(Emitter &emitter, const StagedPlan &plan, const Problem &problem,
          const BlockTile &tile)
      : emitter(emitter), plan(plan), problem(problem), tile(tile) {}

  /// Takes the terms of a vector, which lies `column` from the thread's origin.
  void add(int64_t column, ValueRange terms, Cond isInside);
  /// Merges the threads' totals, and stores the block's.
  void flush(const ThreadSums &held) const;
  /// The same for a block that has no pixels.
  void storeNeutral() const;

private:
  void store(function_ref<Values(Idx column)> getTotals) const;

  Emitter &emitter;
  const StagedPlan &plan;
  const Problem &problem;
  const BlockTile &tile;
  std::map<int64_t, Values> totals;
};

} // namespace mlir::convnd::gpugen::staged

#endif // CONVND_LIB_CODEGEN_GPU_STAGED_COMBINE_H
