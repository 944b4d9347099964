// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// The terms that add up to the estimate of a direct plan.

#ifndef CONVND_LIB_CODEGEN_CPU_PLANNING_ESTIMATE_H
#define CONVND_LIB_CODEGEN_CPU_PLANNING_ESTIMATE_H

#include "CostModel.h"

#include "ConvNd/Codegen/CPU/Coefficients.h"
#include "llvm/ADT/STLExtras.h"

#include <cmath>

namespace mlir::convnd::cpu {

/// What a core starts in a cycle: vector operations, and instructions in all.
constexpr double kVectorPorts = 2, kIssueWidth = 4;
/// Addresses this far apart fall in the same set of the L1 cache.
constexpr int64_t kCacheWayBytes = 4096;

inline double countOf(double extent, double size) {
  return std::ceil(extent / size);
}

inline double countPhases(const Geometry &geometry) {
  double count = 1;
  for (const AxisGeometry &axis : geometry.axes)
    count *= double(axis.getPhases());
  return count;
}

inline bool isChannelDim(Dim dim) { return dim <= kChannelDim; }

/// The sizes of the operands, in bytes.
struct Totals {
  Totals(const Geometry &geometry, ArrayRef<int64_t> extents) {
    auto groups = double(extents[kGroupDim]), k = double(extents[kChannelDim]);
    input = groups * double(geometry.inputBytes);
    filter = groups * k * double(geometry.filterBytes);
    result = groups * k * double(geometry.resultBytes);
    for (auto [number, axis] : llvm::enumerate(geometry.axes)) {
      auto outputs = double(extents[getOutputDim(number)]);
      auto taps = double(extents[getTapDim(number)]);
      input *= std::min(outputs * taps,
                        (outputs - 1) * double(axis.getOutputStep()) +
                            (taps - 1) * double(axis.getTapStep()) + 1);
      filter *= axis.getPhases() > 1 && ShapedType::isStatic(axis.taps)
                    ? double(axis.taps)
                    : taps * double(axis.getPhases());
      result *= outputs * double(axis.getPhases());
    }
  }
  double input, filter, result;
};

/// A box of elements, as runs of adjacent cache lines.
class Footprint {
public:
  explicit Footprint(int64_t elementBytes)
      : elementBytes(double(elementBytes)), runBytes(double(elementBytes)) {}

  /// Dimensions come innermost first.
  void add(double extent, double stride) {
    double bytes = stride * elementBytes;
    if (runs == 1 && bytes < runBytes + kCacheLineBytes)
      runBytes += (extent - 1) * bytes;
    else
      runs *= extent;
    // A stride of a quarter or half of a way goes round four or two sets.
    constexpr double shareInOneSet = 0.35;
    if (runs > 1 && extent > 1 && std::fmod(bytes, kCacheWayBytes / 4.0) == 0 &&
        stride < kUnknownStride)
      crowding *= std::max(
          1.0, extent * (std::fmod(bytes, kCacheWayBytes) ? shareInOneSet : 1));
  }
  double getRuns() const { return runs; }
  double getLines() const {
    // A run that starts anywhere touches nearly one line more.
    constexpr double extraLines = 0.9;
    double lines = runBytes / kCacheLineBytes;
    return runs * (lines == std::floor(lines) ? lines : lines + extraLines);
  }
  double getBytes() const { return getLines() * kCacheLineBytes; }
  /// About how many of the lines fall in one set of the L1 cache.
  double getCrowding() const { return crowding; }

private:
  double elementBytes, runBytes, runs = 1, crowding = 1;
};

/// The cycles of one plan, for one guess at the dynamic extents.
class Estimate {
public:
  Estimate(const Plan &plan, ArrayRef<int64_t> extents)
      : plan(plan), geometry(*plan.geometry), chip(*plan.target->coefficients),
        extents(extents) {}

  double getArithmetic() const;
  double getTotal() const;
  /// The part of the work that the busiest core gets.
  double getShare() const;
  /// Reducing each finished tile, for the combiners.
  double getTileTotals() const;
  /// Lines of the result that go back and forth between cores.
  double getFalseSharing() const;
  /// The kernel that adds the parts of a split reduction, or the tiles' totals.
  double getCombine() const;

private:
  double getBlocks(Dim dim) const {
    return countOf(double(extents[dim]), double(plan.block[dim]));
  }
  double getTiles(Dim dim) const {
    return countOf(double(extents[dim]), double(plan.tile[dim]));
  }
  double getTile(Dim dim) const {
    return double(std::min(extents[dim], plan.tile[dim]));
  }
  template <typename Fn>
  double multiply(bool (*filter)(Dim), Fn factor) const {
    double result = 1;
    for (Dim dim = 0; dim < extents.size(); ++dim)
      if (filter(dim))
        result *= factor(dim);
    return result;
  }

  double getBandShare(const BandGeometry &band) const;
  double getRowCrowding(int64_t rows) const;
  double getStep(int64_t rows) const;
  double getRealFraction() const;
  Footprint measureInput(bool staged, bool wholeTile, bool allGroups) const;
  Footprint measureResult(bool wholeTile, bool allChannels) const;
  /// A slab's part of the filter, before packing.
  Footprint measureSlab() const;
  double getPacking() const;
  double getResidentInput() const;
  double getLoops(double calls) const;
  double getOperandsFromL2(double calls, double tasks) const;
  double getCopies(double passes) const;
  double getMemory(double tasks, double passes) const;

  const Plan &plan;
  const Geometry &geometry;
  const CPUCoefficients &chip;
  ArrayRef<int64_t> extents;
};

} // namespace mlir::convnd::cpu

#endif // CONVND_LIB_CODEGEN_CPU_PLANNING_ESTIMATE_H
