// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Estimates the cycles that a plan takes, on a core with two FMA and two load
// ports.

#include "CostModel.h"
#include "Winograd.h"

#include "llvm/ADT/STLExtras.h"

#include <cmath>

using namespace mlir;
using namespace mlir::convnd;
using namespace mlir::convnd::cpu;

// In cycles.
static constexpr double kFMALatency = 4.5;
static constexpr double kLoopEntry = 6;
static constexpr double kBlockEntry = 20;
static constexpr double kTaskEntry = 100;
static constexpr double kLineFromL2 = 0.6;
static constexpr double kLineFromMemory = 10;
/// Until the hardware prefetcher has found a new run of lines.
static constexpr double kRunFromMemory = 25;

static double countOf(double extent, double size) {
  return std::ceil(extent / size);
}

Sizes cpu::guessExtents(const Geometry &geometry, bool large) {
  Sizes extents = geometry.extents;
  for (Dim dim = 0; dim < extents.size(); ++dim) {
    if (!geometry.isDynamic(dim))
      continue;
    if (dim == kChannelDim || dim == geometry.getInputChannelDim())
      extents[dim] = large ? 256 : 32;
    else if (dim == getOutputDim(0))
      extents[dim] = large ? 4 : 1;
    else if (isTapDim(dim))
      extents[dim] = large ? 32 : 3;
    else
      extents[dim] =
          geometry.axes.size() == 3 ? (large ? 4000 : 100) : (large ? 60 : 13);
  }
  return extents;
}

static double countPhases(const Geometry &geometry) {
  double count = 1;
  for (const AxisGeometry &axis : geometry.axes)
    count *= double(axis.getPhases());
  return count;
}

namespace {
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
      filter *= taps * double(axis.getPhases());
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
    if (extent > 1 && std::fmod(bytes, 1024) == 0 && stride < kUnknownStride)
      crowding *= extent * std::min(std::fmod(bytes, 4096) ? 0.35 : 1.0, 1.0);
  }
  double getRuns() const { return runs; }
  double getLines() const {
    double lines = runBytes / kCacheLineBytes;
    return runs * (lines == std::floor(lines) ? lines : lines + 0.9);
  }
  double getBytes() const { return getLines() * kCacheLineBytes; }
  /// About how many of the lines fall in one set of the L1 cache.
  double getCrowding() const { return crowding; }

private:
  double elementBytes, runBytes, runs = 1, crowding = 1;
};

class Model {
public:
  Model(const Plan &plan, ArrayRef<int64_t> extents)
      : plan(plan), geometry(*plan.geometry), extents(extents) {}

  double getArithmetic() const;
  double getTotal() const;
/// The part of the work that the busiest core gets.
double getShare() const;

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

  double getStep(int64_t rows) const;
  double getRealFraction() const;
  Footprint measureInput(bool staged, bool wholeTile, bool allGroups) const;
  Footprint measureResult(bool wholeTile, bool allChannels) const;
  double getLoops(double calls) const;
  double getOperandsFromL2(double calls, double tasks) const;
  double getCopies(double passes) const;
  double getMemory(double tasks, double passes) const;

  const Plan &plan;
  const Geometry &geometry;
  ArrayRef<int64_t> extents;
};
} // namespace

static bool isChannelDim(Dim dim) { return dim <= kChannelDim; }

/// One trip through the unrolled body.
double Model::getStep(int64_t rows) const {
  auto channels = double(plan.getCount(geometry.getInputChannelDim()));
  double repeats = channels * double(plan.getCount(kGroupDim));
  double chain = channels * double(plan.getRowTaps());
  double products =
      chain * double(plan.getAccumulators() / plan.getRows() * rows);
  double inputs = repeats * double(plan.getInputOperands(rows));
  double loads = inputs, shuffles = 0;
  if (isOutputDim(plan.lanes)) {
    double vectors = countOf(double(plan.getInputSpan()), double(plan.width));
    shuffles = inputs * (vectors - 1);
    // Taps along the lanes make most loads straddle two lines.
    loads *= vectors * (extents[plan.lanes + 1] > 1 ? 2 : 1);
  } else if (plan.lanes == kGroupDim && plan.laneCounts[kChannelDim] > 1) {
    shuffles = inputs;
    loads /= plan.interleaved ? channels : 1;
  }
  loads += repeats * double(plan.getFilterOperands());
  if (geometry.isInteger && plan.dot == 1)
    products *= 3;
  else if (geometry.isInteger ? !plan.target->hasVNNI : !plan.target->hasFMA)
    products *= 1.5;
  double arithmetic = products + shuffles;
  return std::max({arithmetic / 2, loads / 1.8, (arithmetic + loads + 3) / 4,
                   chain * kFMALatency}) +
         0.08 * loads + 0.2;
}

/// The share of products that are not skipped as padding.
double Model::getRealFraction() const {
  double fraction = 1;
  for (auto [number, axis] : llvm::enumerate(geometry.axes)) {
    Border border = plan.axes[number].border;
    if (border != Border::Clip && border != Border::Peel)
      continue;
    // Each end loses a triangle of (output, tap) pairs.
    auto low = double(std::max<int64_t>(axis.window.padLow, 0) /
                      axis.window.inputDilation);
    double lost = (low / double(axis.getOutputStep())) *
                  (low / double(axis.getTapStep()) + 1);
    fraction *= std::max(0.3, 1 - lost / double(extents[getOutputDim(number)] *
                                                extents[getTapDim(number)]));
  }
  return fraction;
}

double Model::getArithmetic() const {
  double steps = countPhases(geometry) * getRealFraction();
  for (Dim dim = 0; dim < extents.size(); ++dim)
    steps *= getBlocks(dim);
  if (!plan.rowAxis)
    return steps * getStep(1);
  Dim dim = getOutputDim(*plan.rowAxis);
  int64_t rows = plan.getRows(), whole = extents[dim] / rows;
  int64_t left = extents[dim] % rows;
  return steps / getBlocks(dim) *
         (double(whole) * getStep(rows) + (left ? getStep(left) : 0));
}

Footprint Model::measureInput(bool staged, bool wholeTile,
                              bool allGroups) const {
  Footprint footprint(staged ? plan.getOperandBytes() : geometry.inputBytes);
  for (Dim dim : llvm::reverse(staged ? plan.stageOrder : plan.inputOrder)) {
    auto stride =
        double((staged ? plan.stageStrides : geometry.inputStrides)[dim]);
    double outputs = getTile(dim);
    if (dim == kGroupDim ? !allGroups : !wholeTile)
      outputs = std::min(outputs, double(plan.block[dim]));
    if (dim == kGroupDim) {
      footprint.add(outputs, stride);
      continue;
    }
    const AxisGeometry &axis = geometry.axes[getAxisOf(dim)];
    auto step = double(plan.axes[getAxisOf(dim)].step);
    double taps = getTile(dim + 1);
    double span = (outputs - 1) * double(axis.getOutputStep()) +
                  (taps - 1) * double(axis.getTapStep());
    double count = span / step + 1;
    if (!staged && ShapedType::isStatic(axis.input))
      count = std::min(count, countOf(double(axis.input), step));
    if (staged || !plan.stage) {
      // The micro-kernel touches no more elements than it has products.
      double touched = std::min(count, outputs * taps);
      footprint.add(touched, stride * std::floor(count / touched + 0.5));
    } else {
      footprint.add(count, stride * step);
    }
  }
  return footprint;
}

Footprint Model::measureResult(bool wholeTile, bool allChannels) const {
  Footprint footprint(geometry.resultBytes);
  for (Dim dim : llvm::reverse(plan.resultOrder)) {
    double extent = getTile(dim), stride = double(geometry.resultStrides[dim]);
    if (isOutputDim(dim) ? !wholeTile : !allChannels)
      extent = std::min(extent, double(plan.block[dim]));
    if (isOutputDim(dim)) {
      int64_t inner = plan.axes[getAxisOf(dim)].phases;
      extent *= double(inner);
      stride *= double(geometry.axes[getAxisOf(dim)].getPhases() / inner);
    }
    footprint.add(extent, stride);
  }
  return footprint;
}

/// Entering the micro-kernel and its loops, and putting its sums away.
double Model::getLoops(double calls) const {
  double entries = 0, trips = 1;
  for (Dim dim : plan.tapOrder) {
    double count = countOf(getTile(dim), double(plan.block[dim]));
    // The exit of a long loop is not predicted.
    if (count > 1)
      entries += trips * (count > 48 ? 3 : 1);
    trips *= count;
  }
  double perSum = plan.chunked ? 2 : 0.8;
  return calls * (kBlockEntry + entries * kLoopEntry +
                  perSum * double(plan.getAccumulators()));
}

double Model::getOperandsFromL2(double calls, double tasks) const {
  double l1 = 0.75 * double(plan.target->l1Bytes);
  double blocks = multiply(isChannelDim, [&](Dim dim) {
    return countOf(getTile(dim), double(plan.block[dim]));
  });
  double filter = double(plan.packedSlabSize * plan.getOperandBytes());
  double filterCrowding = 1;
  if (!plan.pack) {
    Dims order = plan.tapOrder;
    order.append({kGroupDim, kChannelDim});
    llvm::sort(order, [&](Dim a, Dim b) {
      return geometry.filterStrides[a] < geometry.filterStrides[b];
    });
    Footprint footprint(geometry.filterBytes);
    for (Dim dim : order)
      footprint.add(isTapDim(dim) ? getTile(dim) : double(plan.block[dim]),
                    double(geometry.filterStrides[dim]));
    filter = footprint.getBytes();
    filterCrowding = footprint.getCrowding();
  }
  Footprint block = measureInput(plan.stage, false, false);
  Footprint tile = measureInput(plan.stage, true, plan.channelsInner);
  double held = plan.channelsInner ? blocks * filter : filter;
  bool fits = held + 2 * block.getBytes() < l1;

  // Scattered lines defeat the prefetcher, and crowded ones evict each other.
  constexpr double ways = 12;
  double filterLine = plan.pack ? 1 : filterCrowding > ways ? 6 : 2;
  double inputLine =
      (block.getRuns() > 24 ? 2.5 : 1) * (block.getCrowding() > ways ? 3 : 1);
  double filterLoads = fits && filterCrowding <= ways ? tasks * blocks : calls;
  double inputLines = calls * block.getLines();
  if (tile.getBytes() + held < l1 && tile.getCrowding() <= ways)
    inputLines = tasks * tile.getLines() *
                 (plan.channelsInner
                      ? 1
                      : getTile(kGroupDim) / double(plan.block[kGroupDim]));
  else if (plan.channelsInner && fits && plan.lanes == kChannelDim)
    inputLines /=
        countOf(getTile(kChannelDim), double(plan.block[kChannelDim]));
  return kLineFromL2 * (filterLoads * filter / kCacheLineBytes * filterLine +
                        inputLines * inputLine);
}

/// Staging the input, and writing sums back.
double Model::getCopies(double passes) const {
  constexpr double perVector = 2, perTransposedVector = 7, perRow = 4;
  auto width = double(plan.width);
  double cycles = 0;
  if (plan.stage) {
    Footprint source = measureInput(false, true, true);
    double elements = getTile(kGroupDim), row = 1;
    for (Dim dim : plan.stageOrder) {
      if (dim == kGroupDim) {
        row = getTile(dim) > 1 ? getTile(dim) : row;
        continue;
      }
      double halo = double(plan.axes[getAxisOf(dim)].halo) *
                    std::max(getTile(dim) / double(plan.tile[dim]), 0.25);
      elements *= halo;
      row = halo > 1 ? halo : row;
    }
    bool transposes = plan.stageOrder.back() != plan.inputOrder.back();
    if (!transposes && row < width)
      row = std::max(row, elements / source.getRuns());
    cycles +=
        passes * (elements / row *
                      (countOf(row, width) *
                           (transposes ? perTransposedVector : perVector) +
                       perRow) +
                  source.getLines() + source.getRuns() * 2);
  }
  if (!plan.storesFromRegisters) {
    Footprint result = measureResult(true, false);
    double blocks =
        countPhases(geometry) / double(plan.getInnerPhases()) *
        multiply(isChannelDim, [&](Dim d) { return getBlocks(d); }) *
        multiply(isOutputDim, [&](Dim d) { return getTiles(d); });
    bool transposes = geometry.resultStrides[plan.lanes] != 1 &&
                      plan.resultOrder.back() != kChannelDim;
    transposes |=
        isOutputDim(plan.lanes) && plan.resultOrder.back() != plan.lanes;
    double lines = result.getLines() * double(geometry.sumBytes) /
                   double(geometry.resultBytes) * kCacheLineBytes /
                   double(plan.target->vectorBytes);
    cycles += blocks * (lines * (transposes ? perTransposedVector : perVector) +
                        result.getRuns() * perRow + kTaskEntry);
  }
  return cycles;
}

/// Lines that come from beyond L2, and the stalls at the start of their runs.
double Model::getMemory(double tasks, double passes) const {
  Totals totals(geometry, extents);
  auto l2 = double(plan.target->l2Bytes), cores = double(plan.target->cores);
  double cycles = 0;
  if (plan.pack && !geometry.filterIsConstant)
    cycles += totals.filter / kCacheLineBytes * 2 * kLineFromMemory;
  if (totals.input + totals.filter + totals.result < 0.7 * l2 * cores)
    return cycles;

  double channelTiles = getTiles(kChannelDim);
  double pixelTiles = multiply(isOutputDim, [&](Dim d) { return getTiles(d); });
  double groups = getTile(kGroupDim) / double(extents[kGroupDim]);
  Footprint input = measureInput(false, true, plan.stage || plan.channelsInner);
  double tileInput = input.getBytes() * passes / tasks;
  double tileFilter = totals.filter * groups / channelTiles;
  double inputReads = 1, filterReads = 1;
  if (isFilterStationary(geometry)) {
    inputReads =
        totals.input * groups + tileFilter > 0.8 * l2 ? channelTiles : 1;
    filterReads = tileInput + tileFilter > 0.6 * l2 ? pixelTiles : 1;
  } else {
    inputReads = tileInput + tileFilter > 0.6 * l2 ? channelTiles : 1;
    filterReads =
        tileInput + totals.filter * groups > 0.6 * l2 ? pixelTiles : 1;
  }
  // Most of the wait for a packed filter is hidden by prefetches.
  cycles += (totals.input * inputReads +
             totals.filter * filterReads * (plan.pack ? 0.3 : 1)) /
            kCacheLineBytes * kLineFromMemory;

  auto stalls = [](const Footprint &footprint, double bytes) {
    double lines = footprint.getLines() / footprint.getRuns();
    return bytes / kCacheLineBytes / lines * kRunFromMemory;
  };
  cycles += stalls(input, totals.input * inputReads);
  // A halo is read again by the neighbouring tiles, not all of them soon.
  cycles += 0.2 * kLineFromMemory * passes / channelTiles * input.getLines();
  return cycles +
         stalls(measureResult(true, plan.channelsInner), totals.result);
}

double Model::getTotal() const {
  double phases = countPhases(geometry);
  double chunks = multiply(isTapDim, [&](Dim d) { return getTiles(d); });
  double tasks = phases / double(plan.getInnerPhases()),
         calls = phases * chunks;
  for (Dim dim = 0; dim < extents.size(); ++dim) {
    tasks *= isTapDim(dim) ? 1 : getTiles(dim);
    calls *= isTapDim(dim) ? 1 : getBlocks(dim);
  }
  double passes = tasks * chunks;
  double cycles =
      getArithmetic() + getLoops(calls) +
      getOperandsFromL2(calls, passes * double(plan.getInnerPhases())) +
      getCopies(passes) + getMemory(tasks, passes) + passes * kTaskEntry;

  double working =
      double(plan.sumSize * geometry.sumBytes) +
      measureInput(plan.stage, true, true).getBytes() * (plan.stage ? 2 : 1) +
      2.0 * double(plan.packedSlabSize * plan.getOperandBytes());
  return cycles * (1 + 0.3 * std::max(0.0, working / double(plan.target->l2Bytes) - 0.5));
}

double Model::getShare() const {
if (!isWorthThreads(geometry)) return 1;
double tasks = countPhases(geometry) / double(plan.getInnerPhases());
// The busiest core gets whole tiles, however small the last ones are.
double uneven = 1;
for (Dim dim = 0; dim < extents.size(); ++dim) {
if (isTapDim(dim)) continue;
tasks *= getTiles(dim);
uneven *= getTiles(dim) * getTile(dim) / double(extents[dim]);
}
auto cores = double(plan.target->cores);
double excess = (uneven - 1) * std::min(1.0, 4 * cores / tasks);
return std::min(1.0, countOf(tasks, cores) / tasks * (1 + excess));
}

double cpu::estimateArithmetic(const Plan &plan, ArrayRef<int64_t> extents) {
  return Model(plan, extents).getArithmetic();
}

double cpu::estimateCycles(const Plan &plan, ArrayRef<int64_t> extents) {
  Model model(plan, extents);
return model.getShare() * (plan.winograd ? estimateWinogradCycles(plan, extents) : model.getTotal());
}

bool cpu::isFilterStationary(const Geometry &geometry) {
  Totals totals(geometry, guessExtents(geometry, /*large=*/false));
  return totals.filter > totals.input;
}

bool cpu::shouldPrefetchFilter(const Plan &plan) {
  Totals totals(*plan.geometry, guessExtents(*plan.geometry, /*large=*/false));
  return plan.pack && !plan.channelsInner &&
         totals.filter > 0.5 * double(plan.target->l2Bytes);
}

bool cpu::isWorthThreads(const Geometry &geometry) {
  constexpr double fewestProducts = 1e5, fewestBytes = 64 << 10;
  Sizes extents = guessExtents(geometry, /*large=*/true);
  double products = countPhases(geometry);
  for (int64_t extent : extents)
    products *= double(extent);
  return products > fewestProducts ||
         Totals(geometry, extents).result > fewestBytes;
}
