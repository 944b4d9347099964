// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Enumerates register blocks, then improves the tile of the best few.

#include "Search.h"
#include "CostModel.h"
#include "SortBy.h"
#include "Winograd.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <cmath>

using namespace mlir;
using namespace mlir::convnd;
using namespace mlir::convnd::cpu;

/// The blocks whose tiles are searched, for each kind of kernel.
static constexpr size_t kBlocksOfAKind = 4;

namespace {
struct Scored {
  Plan plan;
  double cost;
};

class Search {
public:
  Search(const Geometry &geometry, const CPUTarget &target, bool fastMath,
         const ScheduleRequest &request)
      : geometry(geometry), target(target), fastMath(fastMath), request(request),
        extents(guessExtents(geometry, /*large=*/true)) {
    guesses.push_back(extents);
    if (Sizes small = guessExtents(geometry, /*large=*/false); small != extents)
      guesses.push_back(small);
  }
  llvm::Expected<SmallVector<Plan, 0>> run();

private:
  template <typename Fn>
  double average(const Plan &plan, Fn estimate) const {
    double cost = 1;
    for (const Sizes &guess : guesses)
      cost *= std::pow(estimate(plan, guess), 1.0 / double(guesses.size()));
    return cost;
  }
  std::optional<Plan> tryPlan(const Schedule &schedule);
  Dims listLanes() const;
  Dims listRowDims(Dim lanes) const;
  SmallVector<Schedule, 0> listChannelBlocks(Schedule base) const;
  void addRowBlocks(Schedule schedule, SmallVectorImpl<Schedule> &blocks) const;
  SmallVector<Schedule, 0> listBlocks(Dim lanes, int64_t dot);
  Sizes listTileSizes(const Plan &plan, Dim dim) const;
  double getCost(Plan &plan, ArrayRef<int64_t> tile) const;
  void addBestTile(Plan plan);
  void addModes(Schedule schedule);
void addDirect();
void addWinograd();

  const Geometry &geometry;
  const CPUTarget &target;
bool fastMath;
const ScheduleRequest &request;
  Sizes extents;
  SmallVector<Sizes, 2> guesses;
  SmallVector<Scored, 0> found;
  std::string refusal;
};
} // namespace

static void sortByCost(SmallVector<Scored, 0> &list) {
  sortBy(list, [](const Scored &scored) { return scored.cost; });
}

std::optional<Plan> Search::tryPlan(const Schedule &schedule) {
  llvm::Expected<Plan> plan = Plan::get(schedule, geometry, target);
  if (plan)
    return std::move(*plan);
  refusal = llvm::toString(plan.takeError());
  return std::nullopt;
}

Dims Search::listLanes() const {
  if (request.lanes)
    return {*request.lanes};
  Dims lanes = {kChannelDim};
  if (extents[kGroupDim] > 1 && extents[kChannelDim] < 32)
    lanes.push_back(kGroupDim);
  // The innermost output of the result, and of the input.
  for (const Sizes &strides : {geometry.resultStrides, geometry.inputStrides}) {
    std::optional<Dim> innermost;
    for (Dim dim = 0; dim < extents.size(); ++dim)
      if (isOutputDim(dim) && extents[dim] > 1 &&
          (!innermost || strides[dim] < strides[*innermost]))
        innermost = dim;
    if (innermost && !llvm::is_contained(lanes, *innermost) &&
        (strides[*innermost] == 1 || extents[kChannelDim] < 16))
      lanes.push_back(*innermost);
  }
  return lanes;
}

/// The innermost output, the longest, and the one with the most taps.
Dims Search::listRowDims(Dim lanes) const {
  Dims outputs, chosen;
  for (Dim dim = 0; dim < extents.size(); ++dim)
    if (isOutputDim(dim) && dim != lanes && extents[dim] > 1)
      outputs.push_back(dim);
  sortBy(outputs, [&](Dim dim) { return geometry.resultStrides[dim]; });
  auto choose = [&](function_ref<int64_t(Dim)> merit) {
    const Dim *best = llvm::max_element(
        outputs, [&](Dim a, Dim b) { return merit(a) < merit(b); });
    if (best != outputs.end() && !llvm::is_contained(chosen, *best))
      chosen.push_back(*best);
  };
  choose([](Dim) { return 0; });
  choose([&](Dim dim) { return std::min<int64_t>(extents[dim], 12); });
  if (lanes != kChannelDim)
    choose([&](Dim dim) { return extents[dim + 1]; });
  return chosen;
}

SmallVector<Schedule, 0> Search::listChannelBlocks(Schedule base) const {
  int64_t width = target.vectorBytes / geometry.sumBytes;
  int64_t k = extents[kChannelDim], c = extents.back();
  SmallVector<Schedule, 0> blocks;
  auto addVectors = [&](int64_t lanes, int64_t most) {
    for (int64_t count = 1;
         count <= most && (count - 1) * lanes < extents[base.lanes]; ++count) {
      blocks.push_back(base);
      blocks.back().block[base.lanes] = count * lanes;
    }
  };
  if (base.lanes == kChannelDim) {
    addVectors(width, 8);
    return blocks;
  }
  for (int64_t rows : {1, 2, 3, 4, 6, 8, 12, 14, 16}) {
    if (rows > k || (rows == 1 && k > 8))
      continue;
    base.block[kChannelDim] = rows;
    addVectors(width, 8);
  }
  if (base.lanes == kGroupDim && k > 1 && k < width && width % k == 0) {
    base.block[kChannelDim] = k;
    base.block.back() =
        c <= k && geometry.isCovered(extents.size() - 1, c) ? c : 1;
    addVectors(width / k, 4);
  }
  return blocks;
}

void Search::addRowBlocks(Schedule schedule,
                          SmallVectorImpl<Schedule> &blocks) const {
  blocks.push_back(schedule);
  for (Dim dim : listRowDims(schedule.lanes)) {
    // Every possible remainder costs a copy of the micro-kernel.
    int64_t most =
        geometry.isDynamic(dim) ? 8 : std::min<int64_t>(extents[dim], 28);
    int64_t taps = geometry.extents[dim + 1];
    for (int64_t rows = 2; rows <= most; ++rows) {
      // Of the sizes that make as many blocks, the smallest is the most even.
      if (rows > 14 && rows % 4 && extents[dim] % rows)
        continue;
      blocks.push_back(schedule);
      blocks.back().block[dim] = rows;
      if (taps > 1 && taps < 16) {
        blocks.push_back(blocks.back());
        blocks.back().block[dim + 1] = taps;
      }
    }
  }
}

/// Unrolls channels until the loop's own instructions no longer count.
static void unrollChannels(Plan &plan) {
  Dim dim = plan.geometry->getInputChannelDim();
  int64_t products = plan.getAccumulators() * plan.getRowTaps();
  if (plan.interleaved || plan.variants.size() > 4)
    return;
  for (int64_t factor : {4, 3, 2}) {
    bool removesLoop = plan.geometry->isCovered(dim, factor * plan.dot);
    if (plan.block[dim] == plan.dot &&
        products * factor <= (removesLoop ? 128 : 56) &&
        plan.geometry->isMultiple(dim, factor * plan.dot))
      plan.block[dim] *= factor;
  }
}

SmallVector<Schedule, 0> Search::listBlocks(Dim lanes, int64_t dot) {
  Schedule base{lanes, Sizes(extents.size(), 1), {}, true, true, false, dot};
  base.block.back() = dot;
  if (!request.block.empty()) {
    base.block = request.block;
    base.block.back() = std::max(base.block.back(), dot);
    return {base};
  }
  SmallVector<Schedule, 0> blocks;
  for (const Schedule &schedule : listChannelBlocks(base))
    addRowBlocks(schedule, blocks);

  SmallVector<Scored, 0> scored;
  int64_t width = target.vectorBytes / geometry.sumBytes;
  for (const Schedule &schedule : blocks) {
    int64_t lanesUsed = 1;
    for (auto [dim, size] : llvm::enumerate(schedule.block))
      lanesUsed *= isTapDim(dim) ? 1 : size;
    if (lanesUsed >= width * target.vectorRegisters)
      continue;
    if (std::optional<Plan> plan = tryPlan(schedule)) {
      unrollChannels(*plan);
      double cost = average(*plan, estimateArithmetic);
      scored.push_back({std::move(*plan), cost});
    }
  }
  sortByCost(scored);

  // The best block of each shape, since memory traffic may reorder them.
  blocks.clear();
  SmallVector<const Plan *> kept;
  for (const auto &[plan, cost] : scored) {
    size_t ofKind = 0;
    bool isNew = true;
    for (const Plan *other : kept) {
      if ((other->getRowTaps() > 1) != (plan.getRowTaps() > 1))
        continue;
      ++ofKind;
      isNew &= other->rowAxis != plan.rowAxis ||
               other->block[lanes] != plan.block[lanes] ||
               other->block[kChannelDim] != plan.block[kChannelDim];
    }
    if (isNew && ofKind < kBlocksOfAKind && cost < 2 * scored.front().cost) {
      kept.push_back(&plan);
      blocks.push_back(plan);
    }
  }
  return blocks;
}

/// Sizes that split a dimension evenly, in about a geometric series.
Sizes Search::listTileSizes(const Plan &plan, Dim dim) const {
  int64_t blocks = llvm::divideCeil(extents[dim], plan.block[dim]);
  Sizes sizes;
  auto add = [&](int64_t count) {
    int64_t size = llvm::divideCeil(blocks, count) * plan.block[dim];
    if (count <= blocks && size <= 1 << 16 && !llvm::is_contained(sizes, size))
      sizes.push_back(size);
  };
  for (int64_t count : {1, 2, 3, 4, 5, 6})
    add(count);
  for (int64_t each = 1; each * 6 < blocks; each *= 2)
    add(llvm::divideCeil(blocks, each));
  return sizes;
}

double Search::getCost(Plan &plan, ArrayRef<int64_t> tile) const {
  plan.setTile(tile);
  // Any legal tile wins, and among the others the way to one is downhill.
  constexpr double illegal = 1e100;
  if (plan.getScratchBytes() > kMostScratchBytes)
    return illegal * double(plan.getScratchBytes());
  if (llvm::errorToBool(plan.checkTile())) return illegal * illegal;
  return average(plan, estimateCycles);
}

void Search::addBestTile(Plan plan) {
  Sizes best = plan.block;
  if (!request.tile.empty()) {
    for (auto [dim, size] : llvm::enumerate(request.tile)) {
      if (size % plan.block[dim]) {
        refusal = llvm::formatv("tile_{0} is {1}, but must be a multiple of "
                                "the block's {2}",
                                geometry.names[dim], size, plan.block[dim]);
        return;
      }
      best[dim] = std::max(size, best[dim]);
    }
  }
  double bestCost = getCost(plan, best);
  auto consider = [&](const Sizes &tile) {
    double cost = getCost(plan, tile);
    if (cost >= bestCost * 0.9999)
      return false;
    best = tile;
    bestCost = cost;
    return true;
  };
  if (request.tile.empty()) {
    Sizes whole = best;
    for (Dim dim = 0; dim < extents.size(); ++dim)
      if (isTapDim(dim))
        whole[dim] = llvm::alignTo(extents[dim], plan.block[dim]);
    consider(whole);
    Dims order(llvm::reverse(plan.resultOrder));
    llvm::append_range(order, plan.tapOrder);
    for (bool improved = true; std::exchange(improved, false);) {
      for (Dim dim : order) {
        for (int64_t size : listTileSizes(plan, dim)) {
          Sizes tile = best;
          tile[dim] = size;
          improved |= size != best[dim] && consider(tile);
        }
      }
    }
  }
  plan.setTile(best);
  if (llvm::Error error = plan.checkTile())
    refusal = llvm::toString(std::move(error));
  else
    found.push_back({std::move(plan), bestCost});
}

void Search::addModes(Schedule schedule) {
  bool hasChannelBlocks = extents[kGroupDim] > schedule.block[kGroupDim] ||
                          extents[kChannelDim] > schedule.block[kChannelDim];
  for (unsigned mode = 0; mode < 8; ++mode) {
    schedule.stage = mode & 1;
    schedule.pack = mode & 2;
    schedule.channelsInner = mode & 4;
    if (!request.allows(schedule) ||
        (schedule.channelsInner && !hasChannelBlocks && !request.channelsInner))
      continue;
    // Packing a constant filter is free.
    if (!schedule.pack && geometry.filterIsConstant && !request.pack)
      continue;
    if (std::optional<Plan> plan = tryPlan(schedule))
      addBestTile(std::move(*plan));
  }
}

void Search::addDirect() {
  int64_t widest = target.hasVNNI && geometry.fitsBytes ? 4
                   : geometry.fitsHalfWords             ? 2
                                                        : 1;
  for (Dim lanes : listLanes()) {
    int64_t dot = request.dot.value_or(lanes == kChannelDim ? widest : 1);
    for (const Schedule &schedule : listBlocks(lanes, dot))
      addModes(schedule);
  }
  if (found.empty() && request.block.empty()) {
    // Huge strides can leave room for no more than a single vector.
    Dim lanes = request.lanes.value_or(kChannelDim);
    Schedule smallest{lanes, Sizes(extents.size(), 1), {}, true, true,
                      false, request.dot.value_or(1)};
    smallest.block[lanes] = target.vectorBytes / geometry.sumBytes;
    smallest.block.back() = smallest.dot;
    addModes(smallest);
  }
  }

void Search::addWinograd() {
refusal = "winograd needs an axis of 3 adjacent taps at stride 1";
SmallVector<Schedule, 0> blocks = listWinogradBlocks(geometry, target);
if (!blocks.empty() && !request.block.empty()) {
blocks.truncate(1);
blocks.front().block = request.block;
}
for (const Schedule &schedule : blocks) addModes(schedule);
}

llvm::Expected<SmallVector<Plan, 0>> Search::run() {
if (request.winograd && !fastMath) return llvm::createStringError("winograd needs fast-math");
if (fastMath && (request.winograd || !request.lanes)) addWinograd();
if (!request.winograd) addDirect();
if (found.empty()) return llvm::createStringError(refusal);
  sortByCost(found);
  SmallVector<Plan, 0> plans;
  for (Scored &scored : found)
    plans.push_back(std::move(scored.plan));
  return plans;
}

llvm::Expected<SmallVector<Plan, 0>>
cpu::findPlans(const Geometry &geometry, const CPUTarget &target,
               bool fastMath, const ScheduleRequest &request) { return Search(geometry, target, fastMath, request).run();
}
