// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// What a wgmma kernel's traffic in global memory costs.

#include "../Access.h"
#include "ConvNd/Codegen/Common/Phase.h"
#include "Cost.h"
#include "Loaders/Halo.h"

#include <cmath>

using namespace mlir;
using namespace mlir::convnd;
using namespace mlir::convnd::gpugen;

void WgmmaCost::addPacking(const Problem &problem, const Folding &folding) {
  const FoldedProblem &folded = planner.folded;
  int64_t elementBytes = folded.inputType.getIntOrFloatBitWidth() / 8;
  Workload source = Workload::estimate(problem);
  double written = 0, read = 0;
  // A transposed copy pads its rows or columns, not its channels.
  auto getPadding = [&](bool isTransposed, int64_t extent) {
    return isTransposed ? getGrowth(extent, kVectorBytes / elementBytes) *
                              double(source.c) / double(sizes.c)
                        : 1;
  };
  if (folded.copiesInput) {
    written +=
        sizes.getInputElements() * getPadding(folding.transposeInput, sizes.n);
    read += source.getInputElements();
  }
  if (folded.copiesFilter) {
    written += sizes.getFilterElements() *
               getPadding(folding.transposeFilter, sizes.k);
    read += source.getFilterElements();
  }
  // Channels that are there only for alignment take no room unless they are
  // packed.
  double surplus = 1 - double(folded.usedChannels) / double(sizes.c);
  tensorBytes = sizes.bytes -
                surplus * double(elementBytes) *
                    ((folding.transposeInput || folding.gatherInput
                          ? sizes.getInputElements()
                          : 0) +
                     (folding.transposeFilter ? sizes.getFilterElements() : 0));
  double moved = (written + read) * double(elementBytes);
  if (written > 0)
    packTime = target.coefficients->device.launchMicroseconds +
               chip.packFactor * device::getStreamingTime(target, moved, moved);
  workspace =
      device::getWorkspaceLimit(source) - written * double(elementBytes);
}

std::pair<double, double>
WgmmaCost::getGatherFootprint(const WgmmaPlan &plan) const {
  const GatherPlan &gather = plan.gather;
  const auto *halo = dyn_cast<HaloTiling>(plan.input.get());
  const View &input = planner.folded.shape.input;
  // From the innermost dimension outwards, the lanes lengthen a run of bytes or
  // else start further runs.
  double lanes = kWarpLanes, runs = 1;
  auto bytes = double(gather.width * plan.elementBytes);
  for (size_t number = sizes.axes.size() + 1; number-- > 0;) {
    Workload::Axis axis = number ? sizes.axes[number - 1]
                                 : Workload::Axis{sizes.n, 1, sizes.n, 1, 1};
    const Box::Dim *dim = halo ? &halo->box.dims[number] : nullptr;
    auto count = double(dim ? dim->getNumPositions() : axis.output);
    Idx stride = input.strides[number ? Role::axis(number - 1) : Role::n()];
    double step =
        double(stride.getOr(kTypicalStride) * axis.stride * plan.elementBytes) /
        double(dim ? dim->residues.size() : 1);
    if (number == sizes.axes.size()) {
      count = std::ceil(count / double(gather.width));
      step *= double(gather.width);
    }
    count = std::min(count, lanes);
    lanes /= count;
    if (step > bytes + kSectorBytes)
      runs *= count;
    else
      bytes += (count - 1) * step;
  }
  // A run that starts anywhere also touches parts of the units at its ends.
  constexpr double extraLines = 0.5, extraSectors = 0.75;
  return {runs * (bytes / kLineBytes + extraLines) + extraLines,
          runs * (bytes / kSectorBytes + extraSectors)};
}

/// A tile's steps load the same input several times. That comes from DRAM again
/// if L2 cannot hold the input of all the tiles in flight.
double WgmmaCost::countRereadBytes(const WgmmaPlan &plan) const {
  if (plan.input->isTransposed || plan.gathers() || plan.isPaired)
    return 0;
  double input = sizes.getInputElements() * double(plan.elementBytes);
  double tiles = countTiles(plan);
  auto blocks = double(target.multiprocessors * plan.schedule.ctas);
  double inFlight = input * std::min(1.0, blocks / tiles) /
                    double(plan.takesTapsFirst() ? plan.chunks : 1);
  double missed = std::clamp(
      inFlight / target.coefficients->device.l2ResidentBytes - 1, 0.0, 1.0);
  double loaded = double(plan.loadedInputBytes) * countSteps(plan) * tiles /
                  double(plan.columnTiles);
  return missed * std::max(loaded - input, 0.0);
}

/// DRAM is fastest where TMA takes whole cache lines, and a tile stores all of
/// a pixel's channels.
double WgmmaCost::getStreamingTime(const WgmmaPlan &plan, double waves) const {
  bool loadsPartialLines = plan.inputRowBytes < kLineBytes &&
                           countSteps(plan) > 1 &&
                           (plan.chunks > 1 || plan.input->isTransposed);
  double storePenalty = 0;
  if (planner.storesRows)
    storePenalty = chip.pixelStorePenalty / double(plan.blocks);
  else if (plan.columnTiles > 1 && !plan.isPaired)
    storePenalty = plan.schedule.k * outputBytes % kLineBytes
                       ? chip.unalignedStorePenalty
                       : chip.alignedStorePenalty;
  double bytes = tensorBytes *
                     (loadsPartialLines ? chip.partialLineLoadFactor : 1) *
                     (plan.gathers() ? chip.gatherDramFactor : 1) +
                 storePenalty * sizes.getOutputElements() * double(outputBytes);
  // A tile of few groups takes a short run of each pixel's extras.
  if (int64_t run = plan.schedule.g * plan.schedule.k * outputBytes;
      plan.groupTiles > 1 && run < 2 * kLineBytes)
    bytes += sizes.getOutputElements() * sizes.epilogueBytes *
             chip.shortExtraRunFactor;
  double time = device::getStreamingTime(target, bytes + countRereadBytes(plan),
                                         tensorBytes);
  if (waves <= 1 || sizes.hasGuessedAxes)
    return time;
  // Wave quantisation: a last wave that is part empty leaves DRAM idle.
  constexpr double mostQuantisation = 1.4;
  double quantisation = std::min(std::ceil(waves) / waves, mostQuantisation);
  return time * (chip.tailWaveKept + chip.tailWaveLost * quantisation);
}

/// The combiners' parts are written, and read by another kernel.
double WgmmaCost::getCombineTime(const WgmmaPlan &plan) const {
  const Problem &problem = planner.folded.shape;
  if (!problem.combiner)
    return 0;
  double bytes = 2 * countTiles(plan) *
                 double(plan.consumers * plan.schedule.g * plan.schedule.k) *
                 double(problem.combined.size() * kPartialSumBytes);
  return target.coefficients->device.launchMicroseconds +
         device::getStreamingTime(target, bytes, bytes);
}

/// A store that fills only part of a sector makes L2 fetch the rest.
double WgmmaCost::getPartialStoreTime(const WgmmaPlan &plan) const {
  const Problem &stored = planner.folded.stored;
  Role role = getContiguousRole(stored);
  if (!role.isAxis())
    return 0;
  int64_t unfolded = plan.schedule.folding.outputs[role.getAxis()];
  int64_t blocks =
      planner.storesRows ? std::min(plan.blocks, kMostStagedBlocks) : 1;
  int64_t runBytes = unfolded * outputBytes * plan.input->getRun(blocks);
  Idx row = isa<HaloTiling>(*plan.input) ? stored.getOutputExtent(role)
                                         : product(stored.along(&Axis::output));
  // Even whole sectors are slower in short runs, and more so if misaligned.
  int64_t rowBytes = std::max<int64_t>(row.getOr(runBytes), 1) * outputBytes;
  double price = double(kSectorBytes) / double(std::min(runBytes, rowBytes)) *
                 ((row * outputBytes).isMultipleOf(kSectorBytes)
                      ? chip.alignedSectorStores
                      : chip.unalignedSectorStores);
  if (runBytes < kSectorBytes)
    price = chip.partialSectorStores;
  if (plan.input->isTransposed &&
      role != getTransposedRole(planner.folded.shape))
    price = chip.scatteredStores;
  // The phases of outer axes take turns at the rows, and share the sectors at
  // both ends of each.
  if (int64_t bytes = stored.getOutputExtent(role).getOr(0) * outputBytes;
      sizes.phases > 1 && bytes % kSectorBytes)
    price = std::max(price, 2.0 * kSectorBytes / double(bytes));
  // The phases of the contiguous axis each write part of every sector.
  if (int64_t phases = getNumPhases(stored.axes[role.getAxis()]); phases > 1)
    price = double(phases);

  // The larger the tensors, the fewer sectors L2 still holds.
  constexpr double leastScale = 0.5, mostScale = 3, megabyte = 1e6;
  double scale = std::clamp(tensorBytes / chip.partialStoreTensorBytes,
                            leastScale, mostScale);
  return price * (sizes.getOutputElements() * double(outputBytes)) * scale /
         megabyte;
}
