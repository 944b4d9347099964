// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Estimates the cycles that a plan takes.

#ifndef CONVND_LIB_CONVERSION_GEMMTOAFFINE_COSTMODEL_H
#define CONVND_LIB_CONVERSION_GEMMTOAFFINE_COSTMODEL_H

#include "Plan.h"

namespace mlir::convnd::cpu {

/// The geometry's extents, with a small or a large guess for dynamic ones.
Sizes guessExtents(const Geometry &geometry, bool large);

/// The cycles that one core would spend in the micro-kernel, if no tile were
/// too large for a cache. Needs no tile.
double estimateArithmetic(const Plan &plan, ArrayRef<int64_t> extents);

/// The cycles from the launch to the end of the last task.
double estimateCycles(const Plan &plan, ArrayRef<int64_t> extents);

/// Whether tasks that follow each other share filter rather than input.
bool isFilterStationary(const Geometry &geometry);

/// Whether the packed filter is too large to wait in the L2 cache.
bool shouldPrefetchFilter(const Plan &plan);

/// Whether there is enough work to pay for waking other threads.
bool isWorthThreads(const Geometry &geometry);

} // namespace mlir::convnd::cpu

#endif // CONVND_LIB_CONVERSION_GEMMTOAFFINE_COSTMODEL_H
