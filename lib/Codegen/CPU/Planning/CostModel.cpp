// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Adds up the terms of an estimate, and answers what follows from sizes alone.

#include "Estimate.h"
#include "WinogradPlan.h"

using namespace mlir;
using namespace mlir::convnd;
using namespace mlir::convnd::cpu;

/// The geometry's extents, with a small or a large guess for dynamic ones.
static PerDim guessExtents(const Geometry &geometry, bool large) {
  PerDim extents = geometry.extents;
  // A filter gradient has an image for its taps, and the batch for its c.
  auto isImage = [&](Dim dim) {
    return dim != geometry.getInputChannelDim() && geometry.isDynamic(dim) &&
           (isOutputDim(dim) ||
            (isTapDim(dim) && !geometry.isDynamic(dim - 1)));
  };
  bool sumsImages = llvm::any_of(llvm::seq<Dim>(extents.size()), [&](Dim dim) {
    return isTapDim(dim) && isImage(dim);
  });
  Dim batch = sumsImages ? geometry.getInputChannelDim() : getOutputDim(0);
  struct Guess {
    int64_t small, large;
  };
  constexpr Guess images{1, 4}, channels{32, 256}, taps{3, 32}, side{8, 60},
      signal{100, 4000};
  // The batch and c count as axes too.
  bool isSignal = geometry.axes.size() == 3;
  for (Dim dim = 0; dim < extents.size(); ++dim) {
    if (!geometry.isDynamic(dim))
      continue;
    Guess guess = isSignal ? signal : side;
    if (dim == batch)
      guess = images;
    else if (dim == kChannelDim || dim == getOutputDim(0) ||
             dim == geometry.getInputChannelDim())
      guess = channels;
    else if (!isImage(dim))
      guess = taps;
    extents[dim] = large ? guess.large : guess.small;
  }
  return extents;
}

static double countProducts(const Geometry &geometry,
                            ArrayRef<int64_t> extents) {
  double products = countPhases(geometry);
  for (int64_t extent : extents)
    products *= double(extent);
  return products;
}

double Estimate::getTotal() const {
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
      getCopies(passes) + getPacking() + getMemory(tasks, passes) +
      passes * chip.core.taskEntry;

  double working = double(plan.sumSize * geometry.sumBytes) +
                   getResidentInput() +
                   2.0 * double(plan.packedSlabSize * plan.getOperandBytes());
  double overflow = std::max(0.0, working / double(plan.target->l2Bytes) -
                                      chip.cache.l2ShareOfScratch);
  return cycles * (1 + chip.cache.scratchOverflow * overflow);
}

/// Overlapping bands compute some rows again, so this can exceed 1.
double Estimate::getBandShare(const BandGeometry &band) const {
  double outer = 1;
  for (unsigned axis = 0; axis < band.axis; ++axis)
    outer *= double(extents[getOutputDim(axis)]);
  Dim dim = getOutputDim(band.axis);
  double tasks = outer * countOf(double(extents[dim]), double(band.step));
  return countOf(tasks, double(plan.target->cores)) * getTile(dim) /
         (outer * double(extents[dim]));
}

double Estimate::getShare() const {
  if (geometry.band)
    return getBandShare(*geometry.band);
  if (!isWorthThreads(geometry))
    return 1;
  double tasks = countPhases(geometry) / double(plan.getInnerPhases());
  // The busiest core gets whole tiles, however small the last ones are.
  double uneven = 1;
  for (Dim dim = 0; dim < extents.size(); ++dim) {
    if (isTapDim(dim))
      continue;
    tasks *= getTiles(dim);
    uneven *= getTiles(dim) * getTile(dim) / double(extents[dim]);
  }
  auto cores = double(plan.target->cores);
  double passes = multiply(isTapDim, [&](Dim dim) { return getTiles(dim); });
  auto parts = double(plan.split);
  // Parts are the outermost digit of a task, so they even out its tiles.
  constexpr double tasksToEvenOut = 4;
  double excess = (uneven - 1) * std::min(1.0, tasksToEvenOut * cores / tasks) *
                  std::max(0.0, 1 - parts / cores);
  return std::min(1.0, countOf(tasks * parts, cores) * countOf(passes, parts) /
                           (tasks * passes) * (1 + excess));
}

double Estimate::getTileTotals() const {
  if (!geometry.hasCombiner)
    return 0;
  bool staysInL2 = measureResult(true, true).getBytes() <
                   chip.cache.l2ShareOfTile * double(plan.target->l2Bytes);
  return Totals(geometry, extents).result / kCacheLineBytes *
         (staysInL2 ? chip.cache.leastInputLine : chip.memory.line);
}

double Estimate::getCombine() const {
  // Each tile's totals cross between cores, and one core merges them.
  if (geometry.hasCombiner)
    return multiply(isOutputDim, [&](Dim dim) { return getTiles(dim); }) *
           double(extents[kGroupDim] * extents[kChannelDim]) /
           double(plan.width) * 2 * chip.memory.line;
  if (plan.split == 1)
    return 0;
  double lines = Totals(geometry, extents).result /
                 double(geometry.resultBytes) *
                 double(geometry.sumBytes * plan.split) / kCacheLineBytes;
  // The lines cross between cores, and few tasks may read them.
  return chip.core.kernelEntry +
         lines * 2 * chip.memory.line / std::sqrt(double(plan.target->cores));
}

CostModel::CostModel(const Geometry &geometry)
    : geometry(geometry), guesses{guessExtents(geometry, /*large=*/true)} {
  if (PerDim small = guessExtents(geometry, /*large=*/false);
      small != guesses.front())
    guesses.push_back(small);
}

double CostModel::getMean(function_ref<double(const PerDim &)> cost) const {
  double product = 1;
  for (const PerDim &guess : guesses)
    product *= cost(guess);
  return std::pow(product, 1.0 / double(guesses.size()));
}

double CostModel::getArithmetic(const Plan &plan) const {
  return getMean([&](const PerDim &guess) {
    return Estimate(plan, guess).getArithmetic();
  });
}

double CostModel::getCycles(const Plan &plan) const {
  return getMean([&](const PerDim &guess) {
    Estimate estimate(plan, guess);
    double work = plan.winograd ? estimateWinogradCycles(plan, guess)
                                : estimate.getTotal();
    work += estimate.getTileTotals() + estimate.getFalseSharing();
    return estimate.getShare() * work + estimate.getCombine();
  });
}

double CostModel::getMapCycles(int64_t instructions,
                               const CPUTarget &target) const {
  const CPUCoefficients &chip = *target.coefficients;
  return getMean([&](const PerDim &guess) {
    double bytes = Totals(geometry, guess).input;
    double vectors = bytes / double(geometry.inputBytes) *
                     double(geometry.sumBytes) / double(target.vectorBytes);
    double cycles =
        vectors * (chip.copy.vector + double(instructions) / kVectorPorts) +
        2 * bytes / kCacheLineBytes * chip.memory.line;
    return chip.core.kernelEntry + cycles / double(target.cores);
  });
}

double CostModel::getRoundTripCycles(const CPUTarget &target) const {
  const CPUCoefficients &chip = *target.coefficients;
  if (Totals(geometry, getExtents()).result <
      chip.cache.l2ShareOfProblem * double(target.l2Bytes * target.cores))
    return 0;
  return getMean([&](const PerDim &guess) {
    Totals totals(geometry, guess);
    // Arithmetic hides most of the way to L3 and back, but not that to memory.
    double waits = totals.input + totals.result < chip.memory.l3ResidentBytes
                       ? chip.memory.l3RunShare
                       : 2;
    return waits * chip.memory.line * totals.result / kCacheLineBytes /
           double(target.cores);
  });
}

double CostModel::getPeakCycles(const CPUTarget &target) const {
  double lanes = double(target.vectorBytes) / double(geometry.inputBytes);
  return getMean([&](const PerDim &guess) {
    return countProducts(geometry, guess) /
           (kVectorPorts * lanes * double(target.cores));
  });
}

bool CostModel::canAffordSplit(int64_t split) const {
  constexpr double mostShare = 0.25;
  Totals totals(geometry, getExtents());
  double partials = totals.result / double(geometry.resultBytes) *
                    double(geometry.sumBytes * split);
  return isWorthThreads(geometry) &&
         partials < mostShare * (totals.input + totals.filter);
}

bool cpu::isFilterStationary(const Geometry &geometry) {
  Totals totals(geometry, guessExtents(geometry, /*large=*/false));
  return !geometry.band && totals.filter > totals.input;
}

Dims cpu::getTileOrder(const Plan &plan) {
  Dims order = plan.resultOrder;
  llvm::erase(order, kChannelDim);
  if (isFilterStationary(*plan.geometry)) {
    llvm::erase(order, kGroupDim);
    order.insert(order.begin(), {kGroupDim, kChannelDim});
  } else {
    order.push_back(kChannelDim);
  }
  return order;
}

bool cpu::shouldPrefetchFilter(const Plan &plan) {
  Totals totals(*plan.geometry, guessExtents(*plan.geometry, /*large=*/false));
  return plan.pack != Packing::Never && !plan.channelsInner &&
         totals.filter > double(plan.target->l2Bytes) / 2;
}

bool cpu::shouldPrefetchTiles(const Plan &plan) {
  // The box of a dynamic tile may be mostly outside the tensor.
  if ((!plan.stage && plan.storesFromRegisters) ||
      plan.geometry->hasDynamicAxis())
    return false;
  PerDim extents = guessExtents(*plan.geometry, /*large=*/true);
  Totals totals(*plan.geometry, extents);
  double bytes =
      (plan.geometry->keeps(BandGeometry::Kept::Input) ? 0 : totals.input) +
      (plan.geometry->keeps(BandGeometry::Kept::Result) ? 0 : totals.result);
  if (plan.winograd)
    return bytes > double(plan.target->l2Bytes);
  return bytes > double(plan.target->l2Bytes) &&
         Estimate(plan, extents).getArithmetic() >
             2 * plan.target->coefficients->memory.line * bytes /
                 kCacheLineBytes;
}

bool cpu::shouldPrefetchExtras(const Plan &plan) {
  constexpr int64_t fewestTerms = 16;
  int64_t terms = 1;
  for (Dim dim = 0; dim < plan.tile.size(); ++dim)
    terms = std::min(terms * (isTapDim(dim) ? plan.tile[dim] : 1), fewestTerms);
  Totals totals(*plan.geometry, guessExtents(*plan.geometry, /*large=*/true));
  return plan.storesFromRegisters && terms == fewestTerms &&
         totals.result > double(plan.target->l2Bytes) / 2;
}

bool cpu::isWorthThreads(const Geometry &geometry) {
  constexpr double fewestProducts = 1e5, fewestBytes = 64 << 10;
  PerDim extents = guessExtents(geometry, /*large=*/true);
  return countProducts(geometry, extents) > fewestProducts ||
         Totals(geometry, extents).result > fewestBytes;
}
