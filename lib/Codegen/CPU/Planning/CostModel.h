// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Estimates the cycles that a plan takes.

#ifndef CONVND_LIB_CODEGEN_CPU_PLANNING_COSTMODEL_H
#define CONVND_LIB_CODEGEN_CPU_PLANNING_COSTMODEL_H

#include "Plan.h"

namespace mlir::convnd::cpu {

/// Where extents are dynamic, costs are the mean over a large and a small
/// guess.
class CostModel {
public:
  explicit CostModel(const Geometry &geometry);

  /// The extents, or the large guess at them.
  const PerDim &getExtents() const { return guesses.front(); }

  /// The cycles that one core would spend in the micro-kernel, if no tile were
  /// too large for a cache. Needs no tile.
  double getArithmetic(const Plan &plan) const;

  /// The cycles from the launch to the end of the last task.
  double getCycles(const Plan &plan) const;

  /// The cycles of a kernel that maps the input by `instructions` a vector.
  double getMapCycles(int64_t instructions, const CPUTarget &target) const;

  /// The cycles of the products alone, on all cores at their peak rate.
  double getPeakCycles(const CPUTarget &target) const;

  /// The cycles of writing the result beyond L2 and reading it again, or 0 if
  /// it stays there.
  double getRoundTripCycles(const CPUTarget &target) const;

  /// Whether `split` partial results are small beside the operands.
  bool canAffordSplit(int64_t split) const;

private:
  double getMean(function_ref<double(const PerDim &)> cost) const;

  const Geometry &geometry;
  SmallVector<PerDim, 2> guesses;
};

/// Whether tasks that follow each other share filter rather than input.
bool isFilterStationary(const Geometry &geometry);

/// The order of the tasks, outermost first. Pixels are in the result's order.
/// Channels go outside them if the filter should stay in cache, else inside.
Dims getTileOrder(const Plan &plan);

/// Whether the packed filter is too large to wait in the L2 cache.
bool shouldPrefetchFilter(const Plan &plan);

/// Whether tiles are copied from or to memory beyond L2, with enough arithmetic
/// in between to hide the wait.
bool shouldPrefetchTiles(const Plan &plan);

/// Whether an epilogue that runs on the accumulators would wait for extras from
/// beyond L2, and a block takes long enough to hide that.
bool shouldPrefetchExtras(const Plan &plan);

/// Whether there is enough work to pay for waking other threads.
bool isWorthThreads(const Geometry &geometry);

} // namespace mlir::convnd::cpu

#endif // CONVND_LIB_CODEGEN_CPU_PLANNING_COSTMODEL_H
