// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// The cycles spent moving operands through the caches.

#include "Estimate.h"

using namespace mlir;
using namespace mlir::convnd;
using namespace mlir::convnd::cpu;

Footprint Estimate::measureInput(bool staged, bool wholeTile,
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
      footprint.add(touched,
                    stride * (staged ? 1 : step) * std::round(count / touched));
    } else {
      footprint.add(count, stride * step);
    }
  }
  return footprint;
}

Footprint Estimate::measureResult(bool wholeTile, bool allChannels) const {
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

/// The bytes of a tile's input that must stay in cache to be read only once.
double Estimate::getResidentInput() const {
  double bytes = measureInput(plan.stage, true, true).getBytes();
  if (plan.stage)
    return 2 * bytes;
  bool isOneSweep = plan.getInnerPhases() == 1 && !plan.chunked &&
                    (plan.channelsInner ||
                     (plan.tile[kGroupDim] == plan.block[kGroupDim] &&
                      plan.tile[kChannelDim] == plan.block[kChannelDim]));
  const Dim *outer = llvm::find_if(plan.resultOrder, [&](Dim dim) {
    return isOutputDim(dim) && plan.tile[dim] > plan.block[dim];
  });
  if (!isOneSweep || outer == plan.resultOrder.end())
    return bytes;
  // A single sweep keeps just one window along its outermost loop.
  double halo = getTile(*outer + 1) - 1;
  return bytes * std::min(1.0, (double(plan.block[*outer]) + halo) /
                                   (getTile(*outer) + halo));
}

Footprint Estimate::measureSlab() const {
  Dims order = plan.tapOrder;
  order.append({kGroupDim, kChannelDim});
  llvm::sort(order, [&](Dim a, Dim b) {
    return geometry.filterStrides[a] < geometry.filterStrides[b];
  });
  Footprint footprint(geometry.filterBytes);
  for (Dim dim : order)
    footprint.add(isTapDim(dim) ? getTile(dim) : double(plan.block[dim]),
                  double(geometry.filterStrides[dim]));
  return footprint;
}

/// Packing a filter that is not constant, each time that it is done.
double Estimate::getPacking() const {
  bool inTask = plan.pack == Packing::InTask;
  if (!inTask && (plan.pack == Packing::Never || geometry.filterIsConstant))
    return 0;
  double bytes = Totals(geometry, extents).filter;
  double elements =
      multiply([](Dim dim) { return !isOutputDim(dim); },
               [&](Dim dim) {
                 return isTapDim(dim)
                            ? getTile(dim)
                            : double(std::min(extents[dim], plan.block[dim]));
               });
  Footprint slab = measureSlab();
  Dim innermost = plan.lanes == kGroupDim ? kGroupDim : kChannelDim;
  double perVector = geometry.filterStrides[innermost] == 1
                         ? chip.copy.vector
                         : chip.copy.transposedVector;
  // A phase's taps are not adjacent, and so are gathered.
  for (auto [number, axis] : llvm::enumerate(geometry.axes))
    if (axis.getTapPeriod() > 1 &&
        geometry.filterStrides[getTapDim(number)] == 1)
      perVector = chip.copy.gatheredElement * double(plan.width);
  double lanes = double(std::min(plan.width, plan.block[innermost]));
  double each = elements / lanes * perVector + slab.getLines() +
                slab.getRuns() * chip.copy.row;
  double cycles = bytes / double(geometry.filterBytes) / elements * each;
  if (inTask)
    return cycles *
           multiply(isOutputDim, [&](Dim dim) { return getTiles(dim); });
  // The copy is written and read again, by whichever core.
  return cycles + chip.core.kernelEntry +
         bytes / kCacheLineBytes * 2 * chip.memory.line;
}

double Estimate::getOperandsFromL2(double calls, double tasks) const {
  double l1 = chip.cache.l1Share * double(plan.target->l1Bytes);
  double blocks = multiply(isChannelDim, [&](Dim dim) {
    return countOf(getTile(dim), double(plan.block[dim]));
  });
  double filter = double(plan.packedSlabSize * plan.getOperandBytes());
  double filterCrowding = 1;
  if (plan.pack == Packing::Never) {
    Footprint footprint = measureSlab();
    filter = footprint.getBytes();
    filterCrowding = footprint.getCrowding();
  }
  Footprint block = measureInput(plan.stage, false, false);
  Footprint tile = measureInput(plan.stage, true, plan.channelsInner);
  double held = plan.channelsInner ? blocks * filter : filter;
  bool fits = held + 2 * block.getBytes() < l1;

  // Scattered lines defeat the prefetcher, and crowded ones evict each other.
  constexpr double mostPrefetchedRuns = 24;
  const CPUCoefficients::Cache &cache = chip.cache;
  double ways = cache.l1Ways;
  double filterLine = plan.pack != Packing::Never ? cache.packedFilterFactor
                      : filterCrowding > ways ? cache.conflictingFilterFactor
                                              : cache.unpackedFilterFactor;
  double inputLine =
      (block.getRuns() > mostPrefetchedRuns ? cache.scatteredInputFactor : 1) *
      (block.getCrowding() > ways ? cache.conflictingInputFactor : 1);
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

  double filterLines = filterLoads * filter / kCacheLineBytes;
  double bandwidth =
      filterLines * cache.leastFilterLine + inputLines * cache.leastInputLine;
  return cache.lineFromL2 *
             (filterLines * filterLine + inputLines * inputLine) +
         cache.l2BandwidthExposed * std::max(0.0, bandwidth - getArithmetic());
}

/// Staging the input, and writing sums back.
double Estimate::getCopies(double passes) const {
  // A tile that is mostly outside the tensor is still partly staged.
  constexpr double leastStaged = 0.25;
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
      double halo =
          double(plan.axes[getAxisOf(dim)].halo) *
          std::max(getTile(dim) / double(plan.tile[dim]), leastStaged);
      elements *= halo;
      row = halo > 1 ? halo : row;
    }
    bool transposes = plan.stageOrder.back() != plan.inputOrder.back();
    if (!transposes && row < width)
      row = std::max(row, elements / source.getRuns());
    cycles +=
        passes *
        (elements / row *
             (countOf(row, width) *
                  (transposes ? chip.copy.transposedVector : chip.copy.vector) +
              chip.copy.row) +
         elements / width * double(geometry.prologueSize) / kVectorPorts +
         source.getLines() + source.getRuns() * chip.copy.inputRun);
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
    cycles += blocks * (lines * (transposes ? chip.copy.transposedVector
                                            : chip.copy.vector) +
                        result.getRuns() * chip.copy.row + chip.core.taskEntry);
  }
  return cycles;
}

/// Lines that come from beyond L2, and the stalls at the start of their runs.
double Estimate::getMemory(double tasks, double passes) const {
  Totals totals(geometry, extents);
  auto l2 = double(plan.target->l2Bytes), cores = double(plan.target->cores);
  double cycles = 0;

  if (totals.input + totals.filter + totals.result <
      chip.cache.l2ShareOfProblem * l2 * cores)
    return cycles;

  double channelTiles = getTiles(kChannelDim);
  double pixelTiles = multiply(isOutputDim, [&](Dim d) { return getTiles(d); });
  double groups = getTile(kGroupDim) / double(extents[kGroupDim]);
  Footprint input = measureInput(false, true, plan.stage || plan.channelsInner);
  double tileInput = input.getBytes() * passes / tasks;
  double tileFilter = totals.filter * groups / channelTiles;
  // An operand that does not stay in L2 is read again for each tile of the
  // other.
  double inputReads = 1, filterReads = 1;
  double roomForTile = chip.cache.l2ShareOfTile * l2;
  bool tileOverflows = tileInput + tileFilter > roomForTile;
  if (isFilterStationary(geometry)) {
    if (totals.input * groups + tileFilter > chip.cache.l2ShareOfInput * l2)
      inputReads = channelTiles;
    filterReads = tileOverflows ? pixelTiles : 1;
  } else {
    inputReads = tileOverflows ? channelTiles : 1;
    if (tileInput + totals.filter * groups > roomForTile)
      filterReads = pixelTiles;
  }
  // Prefetches hide most of the wait if the next slab is really used next, and
  // cost as much as loads.
  double exposed = 1;
  if (shouldPrefetchFilter(plan)) {
    double blocks = multiply(isOutputDim, [&](Dim dim) {
      return countOf(getTile(dim), double(plan.block[dim]));
    });
    // Nothing hides a wait that is as long as the arithmetic.
    double wait =
        totals.filter * filterReads / kCacheLineBytes * chip.memory.line;
    double least =
        chip.memory.prefetchExposed + chip.memory.shortSlabExposed / blocks;
    if (filterReads == pixelTiles &&
        (plan.pack == Packing::Ahead || plan.getInnerPhases() == 1))
      exposed = std::min(std::max(wait / getArithmetic(), least), 1.0);
    cycles += totals.filter * pixelTiles / kCacheLineBytes;
  }
  cycles +=
      (totals.input * inputReads + totals.filter * filterReads * exposed) /
      kCacheLineBytes * chip.memory.line;

  double near =
      totals.input + totals.filter + totals.result < chip.memory.l3ResidentBytes
          ? chip.memory.l3RunShare
          : 1;
  auto stalls = [&](const Footprint &footprint, double bytes) {
    double lines = footprint.getLines() / footprint.getRuns();
    return bytes / kCacheLineBytes / lines * chip.memory.run * near;
  };
  cycles += stalls(input, totals.input * inputReads);
  // A halo is read again by the neighbouring tiles, not all of them soon.
  cycles += chip.memory.haloLineShare * chip.memory.line * passes /
            channelTiles * input.getLines();
  Footprint result = measureResult(true, plan.channelsInner);
  // Phases stored one after another leave gaps that only a small tile fills
  // soon.
  if (plan.storesFromRegisters && plan.getInnerPhases() > 1 &&
      result.getBytes() > 2.0 * double(plan.target->l1Bytes))
    cycles += chip.memory.phasedLineShare * chip.memory.line * totals.result /
              kCacheLineBytes;
  return cycles + stalls(result, totals.result);
}

/// Each core takes a range of the tasks. Where its part of the result ends, its
/// prefetcher runs on into lines that another core is writing.
double Estimate::getFalseSharing() const {
  // A guessed image says too little about where the parts will end.
  if (geometry.band || geometry.hasDynamicAxis() || !isWorthThreads(geometry))
    return 0;
  double cores = double(plan.target->cores) / double(plan.split), runs = 0;
  for (Dim dim : getTileOrder(plan)) {
    double parts = std::min(getTiles(dim), cores);
    cores /= getTiles(dim);
    if (parts <= 1)
      continue;
    for (Dim outer : llvm::make_range(plan.resultOrder.begin(),
                                      llvm::find(plan.resultOrder, dim)))
      parts *= double(extents[outer]);
    runs = std::max(runs, parts);
  }
  double lines = Totals(geometry, extents).result / kCacheLineBytes;
  return chip.memory.sharedLine *
         std::min(lines, runs * chip.memory.linesAhead);
}
