// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Lists the wgmma schedules of a problem, and predicts their times.

#include "../Access.h"
#include "ConvNd/Codegen/Phase.h"
#include "Tiles.h"

#include <cmath>

using namespace mlir;
using namespace mlir::convnd;
using namespace mlir::convnd::gpugen;

namespace {
/// The schedules of one folding.
class Search {
public:
  Search(const Problem &problem, const Folding &folding,
         const GPUTarget &target, std::vector<Ranked<WgmmaSchedule>> &ranked);
  void run();

private:
  SmallVector<int64_t> getColumnCounts() const;
  void tryLines(WgmmaSchedule schedule);
  void tryLoaders(WgmmaSchedule schedule);
  void trySplits(WgmmaSchedule schedule);
  double countTiles(const Plan &plan) const;
  double countSteps(const Plan &plan) const;
  double getPartialStoreTime(const Plan &plan) const;
  double predict(const Plan &plan, int64_t split) const;

  Folding folding;
  const GPUTarget &target;
  std::vector<Ranked<WgmmaSchedule>> &ranked;
  Planner planner;
  const Sizes &sizes;
  SmallVector<int64_t> tapCounts;
  int64_t elementBytes, outputBytes;
  /// What the copies take, and the workspace that they leave.
  double packTime = 0, workspace;
};
} // namespace

/// How much larger an extent gets when it is rounded up.
static double getGrowth(int64_t extent, int64_t multiple) {
  return double(llvm::alignTo(extent, multiple)) / double(extent);
}

Search::Search(const Problem &problem, const Folding &folding,
               const GPUTarget &target,
               std::vector<Ranked<WgmmaSchedule>> &ranked)
    : folding(folding), target(target), ranked(ranked),
      planner(problem, folding), sizes(planner.sizes),
      tapCounts(planner.getTapCounts()),
      elementBytes(planner.folded.inputType.getIntOrFloatBitWidth() / 8),
      outputBytes(problem.output.getElementBytes()) {
  const FoldedProblem &folded = planner.folded;
  Sizes source = Sizes::estimate(problem);
  double written = 0, read = 0;
  // A transposed copy pads its rows or columns, not its channels.
  auto getPadding = [&](bool isTransposed, int64_t extent) {
    return isTransposed
               ? getGrowth(extent, 8) * double(source.c) / double(sizes.c)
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
  double moved = (written + read) * double(elementBytes);
  if (written > 0)
    packTime = device::kLaunchMicroseconds +
               1.2 * device::getStreamingTime(moved, moved);
  workspace =
      device::getWorkspaceLimit(source) - written * double(elementBytes);
}

double Search::countTiles(const Plan &plan) const {
  double pixels = sizes.getNumPixels() / double(sizes.phases);
  if (plan.lines) {
    int64_t outputs = sizes.axes.back().output;
    int64_t extent =
        getTransposedRole(planner.folded.shape).isAxis() ? outputs : sizes.n;
    pixels *= getGrowth(extent, plan.lines->pieceRows) *
              getGrowth(outputs, plan.lines->outputs);
  }
  double rows =
      plan.box ? plan.box->count : std::ceil(pixels / double(plan.getRows()));
  return rows * double(sizes.phases * plan.columnTiles * plan.groupTiles);
}

/// The steps of an average tile.
double Search::countSteps(const Plan &plan) const {
  double steps =
      double(planner.folded.shape.getNumTaps().getMin() * plan.chunks) /
      double(plan.schedule.taps * sizes.phases);
  if (plan.lines)
    steps *= getGrowth(sizes.axes.back().filter, plan.lines->taps);
  for (auto [number, axis] : llvm::enumerate(sizes.axes)) {
    if (!plan.box || axis.filter == 1 ||
        !skipsTaps(plan.box->dims[number + 1], axis.filter, axis.output))
      continue;
    // The taps that lie in the padding of either end form two triangles.
    auto low = double(std::max<int64_t>(planner.maxPadding[number], 0));
    auto high = double(std::max<int64_t>(
        (axis.output - 1) * axis.stride + (axis.filter - 1) * axis.dilation +
            1 - planner.maxPadding[number] - axis.input,
        0));
    double skipped = (low * (low + 1) + high * (high + 1)) /
                     double(2 * axis.stride * axis.dilation);
    steps *= std::max(0.3, 1 - skipped / double(axis.output * axis.filter));
  }
  return steps;
}

/// The instructions that the producer issues for a step.
static double countLoads(const Plan &plan) {
  int64_t input = plan.gather ? 0 : plan.getNumInputLoads();
  int64_t filter = plan.transposesFilter
                       ? llvm::divideCeilSigned(plan.schedule.k, kBlockRows)
                       : 1;
  return double(input +
                (plan.schedule.resident ? 0 : filter * plan.getSlidingTaps()));
}

namespace {
/// The cycles that gathering one stage takes.
struct GatherCost {
  /// Of the first-level cache, which shared memory is part of.
  double cache = 0;
  double elapsed = 0;
};
} // namespace

static GatherCost getGatherCost(const Plan &plan) {
  if (!plan.gather)
    return {};
  const GatherPlan &gather = *plan.gather;
  double loads = double(llvm::divideCeil(gather.slots, 32) * gather.channels);
  double lines = plan.box ? 1 + 16.0 / double(gather.slotsInLine) : 1.5;
  auto bytes =
      double(gather.slots * gather.width * gather.channels * plan.elementBytes);
  auto batches = double(llvm::divideCeil(gather.slots * gather.teams,
                                         gather.batch * kWarpgroupThreads));
  double batch = 800 + double(gather.batch * (10 * gather.channels + 60));
  return {loads * lines + bytes / 64,
          batches * batch / double(gather.teams * plan.schedule.ctas)};
}

/// A store that fills only part of a sector makes the cache fetch the rest.
double Search::getPartialStoreTime(const Plan &plan) const {
  constexpr int64_t sector = 32;
  const Problem &target = planner.folded.getTarget();
  Role role = getContiguousRole(target);
  if (!role.isAxis())
    return 0;
  int64_t unfolded = folding.outputs[role.getAxis()];
  int64_t blocks =
      planner.storesRows ? std::min(plan.blocks, kMostStagedBlocks) : 1;
  int64_t run = unfolded * outputBytes *
                (plan.box ? plan.box->getRun(blocks) : blocks * kBlockRows);
  Idx line = plan.box ? target.getOutputExtent(role)
                      : product(target.along(&Axis::output));
  // Even whole sectors are slower in short runs, and more so if misaligned.
  double share = double(sector) /
                 double(std::min(run, std::max<int64_t>(line.getOr(run), 1) *
                                          outputBytes));
  double partial =
      share * ((line * outputBytes).isMultipleOf(sector) ? 0.2 : 0.3);
  if (run < sector)
    partial = 1;
  if (int64_t phases = getNumPhases(target.axes[role.getAxis()]); phases > 1)
    partial = double(phases) * 1.5;
  double bytes = sizes.getOutputElements() * double(outputBytes);
  return partial * bytes * std::clamp(sizes.bytes / 50e6, 0.5, 3.0) / 1e6;
}

double Search::predict(const Plan &plan, int64_t split) const {
  const WgmmaSchedule &schedule = plan.schedule;
  auto k = double(schedule.k), rows = double(plan.getRows());
  double steps = std::max(1.0, countSteps(plan) / double(split));
  double tiles = countTiles(plan) * double(split);

  // A wgmma takes the longer of its arithmetic and its reads of shared memory,
  // which the copy engine's writes compete with.
  double count =
      double(plan.getSlidingTaps() * plan.slices * schedule.g) * rows / 64;
  auto loaded = double(plan.loadedBytes);
  GatherCost gather = getGatherCost(plan);
  double multiply =
      steps * std::max(count * k / 2,
                       count * (16 + k / 4) + loaded / 128 + gather.cache);
  // While one warpgroup promotes its sums, only others can multiply.
  double promote =
      plan.promotes
          ? steps * double(plan.getNumChains() * plan.blocks * schedule.g) *
                (k / 2 + 120)
          : 0;
  if (plan.promotes)
    multiply = std::max(multiply + promote / 4,
                        (multiply / double(plan.consumers) + promote) /
                            double(schedule.ctas));
  double load =
      steps *
      std::max({loaded / 56, gather.elapsed,
                (120 + 30 * countLoads(plan)) / double(schedule.ctas),
                1.5 * loaded /
                    double(plan.lines ? (plan.lines->getPieceBytes() +
                                         kTransposedRowBytes) /
                                            2
                                      : plan.inputRowBytes),
                900.0 / double(plan.stages - 1) / double(schedule.ctas)});
  double stored = rows * k * double(schedule.g * (split > 1 ? 4 : outputBytes));
  double chunks = std::ceil(stored / rows / kChunkBytes) * double(plan.blocks);
  double store = 200 + std::max(200 * chunks, stored / 40);

  // A multiprocessor's tiles, of which `ctas` at a time overlap.
  auto chips = double(target.multiprocessors);
  if (auto period = double(plan.columnTiles * plan.groupTiles);
      schedule.resident) {
    auto ctas = double(schedule.ctas);
    chips = std::min(chips, std::max(1.0, std::floor(chips * ctas / period)) *
                                period / ctas);
  }
  double each = std::ceil(tiles / chips);
  if (sizes.hasGuessedAxes)
    each = tiles / chips + 0.75;
  double alone =
      multiply + (40 * steps + promote / 2) * (plan.consumers == 1) + store;
  double cycles =
      std::max({each * multiply + store, each * (load + stored / 128) + store,
                std::ceil(each / double(schedule.ctas)) * alone}) +
      0.1 * each * load + loaded / 56 +
      double(plan.residentBytes * schedule.ctas) / 56;

  double busy = cycles / device::kCyclesPerMicrosecond;
  double stream = device::getStreamingTime(sizes.bytes, sizes.bytes);
  // Taking part of a cache line at a time costs a little more.
  if (plan.inputRowBytes < 128 && countSteps(plan) > 1 &&
      (plan.chunks > 1 || plan.lines)) {
    stream *= 1.15;
    busy *= 1.05;
  }
  return std::max(busy, stream) + 0.25 * std::min(busy, stream) +
         device::kLaunchMicroseconds + packTime + getPartialStoreTime(plan) +
         device::getCombineTime(sizes, split);
}

void Search::trySplits(WgmmaSchedule schedule) {
  llvm::Expected<Plan> plan = planner.plan(schedule);
  if (!plan)
    return llvm::consumeError(plan.takeError());
  // A larger tile gains little, and would leave a small input too few tiles.
  constexpr int64_t mostForAnySize = int64_t(128) * 160;
  if (sizes.hasGuessedAxes && plan->getRows() * schedule.k > mostForAnySize)
    return;
  double spare =
      double(target.multiprocessors * schedule.ctas) / countTiles(*plan);
  // A block with one tile reads its filter once either way.
  if (schedule.resident && spare >= 1 && !sizes.hasGuessedAxes)
    return;
  if (sizes.hasGuessedAxes || !planner.folded.shape.n.isConstant()) {
    // The split is then an upper bound, for the runs that have few tiles.
    constexpr double termsInPart = 512, leastParts = 3, mostParts = 16;
    double parts = std::min({sizes.getNumTaps() * double(sizes.c) / termsInPart,
                             countSteps(*plan), mostParts});
    schedule.split =
        parts < leastParts || schedule.resident ? 1 : int64_t(parts);
    auto likely =
        std::clamp<int64_t>(int64_t(spare) / schedule.ctas, 1, schedule.split);
    return ranked.push_back(
        {schedule, predict(*plan, sizes.hasGuessedAxes ? 1 : likely)});
  }
  auto most =
      int64_t(std::min({spare, countSteps(*plan) / 2,
                        workspace / (4 * sizes.getOutputElements()), 512.0}));
  for (int64_t split : {int64_t(1), most}) {
    schedule.split = split;
    ranked.push_back({schedule, predict(*plan, split)});
    if (most < 2)
      break;
  }
}

void Search::tryLines(WgmmaSchedule schedule) {
  const Sizes::Axis &axis = sizes.axes.back();
  // Taps lie closer together than channels do, and make up for few of those.
  int64_t depth = schedule.c;
  int64_t least =
      depth /
      std::min(depth, int64_t(llvm::PowerOf2Ceil(planner.folded.usedChannels)));
  int64_t whole = getPowerOfTwoFactor(axis.filter, depth);
  for (int64_t taps = least; taps <= depth; taps *= 2) {
    schedule.taps = taps;
    schedule.c = depth / taps;
    schedule.slide = 1;
    if (taps == least || taps == whole)
      trySplits(schedule);
    // A longer line has less halo, so take the longest that adds no padding.
    if (taps < depth &&
        getGrowth(axis.filter, 2 * taps) < 1.02 * getGrowth(axis.filter, taps))
      continue;
    for (int64_t slide : {2, 3, 4, 6, 8, 12, 16}) {
      schedule.slide = slide;
      if (axis.output > 1 && slide <= 2 * axis.output)
        trySplits(schedule);
    }
  }
}

void Search::tryLoaders(WgmmaSchedule schedule) {
  if (folding.transposeInput && folding.transposeFilter)
    return tryLines(schedule);
  for (schedule.resident = 0; schedule.resident < 2; ++schedule.resident) {
    if (folding.transposeInput) {
      trySplits(schedule);
      continue;
    }
    schedule.im2col = 0;
    for (int64_t taps : tapCounts) {
      schedule.taps = taps;
      trySplits(schedule);
    }
    schedule.taps = schedule.im2col = 1;
    if (planner.canUseIm2col)
      trySplits(schedule);
  }
}

/// The tile widths that leave few columns empty.
SmallVector<int64_t> Search::getColumnCounts() const {
  SmallVector<int64_t> counts;
  for (int64_t most : {32, 64, 96, 128, 160, 192, 256}) {
    int64_t tiles = llvm::divideCeilSigned(sizes.k, most);
    int64_t columns = llvm::divideCeilSigned(sizes.k, tiles);
    auto count = int64_t(llvm::alignTo(columns, columns > 8 ? 16 : 8));
    if (!llvm::is_contained(counts, count))
      counts.push_back(count);
  }
  return counts;
}

void Search::run() {
  struct Team {
    int64_t consumers, blocks, ctas;
  };
  static constexpr Team teams[] = {
      {2, 1, 1}, {2, 2, 1}, {2, 4, 1}, {3, 1, 1}, {3, 2, 1}, {4, 1, 1},
      {4, 2, 1}, {1, 1, 1}, {1, 1, 2}, {1, 2, 2}, {1, 4, 2}, {2, 1, 2},
      {2, 2, 2}, {2, 3, 1}, {3, 3, 1}, {1, 3, 2}, {3, 6, 1}};
  if (workspace < 0)
    return;
  WgmmaSchedule schedule;
  schedule.folding = folding;
  for (int64_t rowBytes : {128, 64, 32}) {
    schedule.c = rowBytes / elementBytes;
    // Narrow rows pay only where they fit the channels better.
    if ((schedule.c >= 2 * sizes.c && rowBytes > kSliceBytes &&
         !folding.transposeInput) ||
        (rowBytes == kSliceBytes && sizes.c % (2 * schedule.c) == 0 &&
         sizes.c > 4 * schedule.c))
      continue;
    for (schedule.g = 1; schedule.g <= std::min(sizes.g, 128 / rowBytes);
         schedule.g *= 2) {
      for (int64_t k : getColumnCounts()) {
        for (Team team : teams) {
          // Multiples of three serve the three outputs of a filter gradient.
          if (team.blocks % 3 == 0 &&
              !(folding.transposeInput && folding.transposeFilter))
            continue;
          schedule.k = k;
          schedule.consumers = team.consumers;
          schedule.blocks = team.blocks;
          schedule.ctas = team.ctas;
          tryLoaders(schedule);
        }
      }
    }
  }
}

std::vector<Ranked<WgmmaSchedule>>
WgmmaSchedule::rank(const Problem &problem, const GPUTarget &target) {
  std::vector<Ranked<WgmmaSchedule>> ranked;
  if (llvm::errorToBool(checkProblem(problem, target)))
    return ranked;
  for (const Folding &folding : listFoldings(problem))

    Search(problem, folding, target, ranked).run();
  llvm::stable_sort(ranked);
  return ranked;
}
