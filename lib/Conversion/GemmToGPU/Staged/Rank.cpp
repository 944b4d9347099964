// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Lists the staged schedules of a problem, and predicts their times.

#include "../Access.h"
#include "ConvNd/Codegen/Phase.h"
#include "Plan.h"

#include <cmath>

using namespace mlir;
using namespace mlir::convnd;
using namespace mlir::convnd::gpugen;
using namespace mlir::convnd::gpugen::staged;

Parameters StagedSchedule::getParameters(unsigned) {
  return {{"pixels", &pixels, 16, 512}, {"k", &k, 16, 512},
          {"depth", &depth, 4, 128},    {"pixel_warps", &pixelWarps, 1, 16},
          {"k_warps", &kWarps, 1, 16},  {"stages", &stages, 1, 6},
          {"pack", &pack, 0, 1},        {"pack_input", &packInput, 0, 1},
          {"split", &split, 1, 4096}};
}

llvm::Error StagedSchedule::check(const Problem &problem,
                                  const GPUTarget &target) const {
  return Plan(*this, problem, target).check();
}

llvm::Error StagedSchedule::checkMatrixUnit(const Problem &problem,
                                            const GPUTarget &target) {
  return Instruction::getMatrix(problem, target).takeError();
}

namespace {
/// What one step's loads cost a block.
struct Loads {
  /// Of one thread.
  double instructions = 0, registers = 0;
  /// Whole sectors, as the cache delivers them.
  double bytes = 0;
  bool areAsync = true;
};

class Search {
public:
  Search(const Problem &problem, const GPUTarget &target)
      : problem(problem), target(target), sizes(Sizes::estimate(problem)) {}

  void tryTile(StagedSchedule schedule);
  std::vector<Ranked<StagedSchedule>> ranked;

private:
  Loads getLoads(const Plan &plan) const;
  void trySplits(const Plan &plan, const Loads &loads);
  double predict(const Plan &plan, const Loads &loads, double blocks,
                 double steps) const;

  const Problem &problem;
  const GPUTarget &target;
  Sizes sizes;
};
} // namespace

Loads Search::getLoads(const Plan &plan) const {
  constexpr double sectorBytes = 32;
  Problem dense = selectPhase(plan.describePacked(problem), 0);
  Space terms = Space::ofTerms(dense, plan.termRoles);
  Loads loads;
  for (const TilePlan *tile : {&plan.input, &plan.filter}) {
    const View &view = tile->isInput ? dense.input : dense.filter;
    auto elements = double(tile->rows * tile->depth);
    double each = elements / double(plan.getThreads());
    double accesses = std::ceil(each / double(plan.getReadWidth(*tile, dense)));
    // Lines that lie in different taps each find their own.
    bool divides = !terms.isTiledBy(tile->depth) || terms.roles.back().isAxis();
    loads.instructions +=
        accesses *
        (divides && tile->isInput && !tile->readsAlongDepth ? 16 : 5);
    if (!plan.copiesAsync(*tile, dense)) {
      loads.areAsync = false;
      bool isPlain = view.getElementType() == tile->type &&
                     tile->readsAlongDepth == tile->storesAlongDepth;
      loads.instructions += isPlain ? accesses : 3 * each;
      loads.registers +=
          std::max(accesses, each * double(view.getElementBytes()) / 4);
    }
    Role role = (tile->readsAlongDepth ? terms : plan.getRows(*tile, dense))
                    .roles.back();
    auto bytes = double(view.getElementBytes());
    double step = bytes * double(std::abs(view.strides[role].getOr(1 << 10)));
    double line = double(tile->readsAlongDepth ? tile->depth : tile->rows);
    loads.bytes += elements * std::clamp(std::max(step, 2 * sectorBytes / line),
                                         bytes, sectorBytes);
  }
  return loads;
}

/// The time of `blocks` of `steps` each, from the busiest of a multiprocessor's
/// units and from the latency that its warps leave unhidden.
double Search::predict(const Plan &plan, const Loads &loads, double blocks,
                       double steps) const {
  const Instruction &instruction = plan.instruction;
  const TilePlan &x = plan.input, &w = plan.filter;
  auto outputs = double(x.rows * w.rows);
  double warps = double(plan.getThreads()) / 32;
  double multiply = outputs * double(x.depth) / instruction.productsPerCycle;
  double readBytes = double((x.rows * w.warps + w.rows * x.warps) * x.depth *
                            x.getElementBytes());
  bool isScalar = instruction.unit == MatrixUnit::None;
  double reads = readBytes / (isScalar ? 48 : 128);
  double issue = warps * (loads.instructions + 30) / 4 +
                 (isScalar ? multiply + reads / 8 : multiply / 4);
  double step =
      std::max({multiply, issue, reads + loads.bytes / 128, loads.bytes / 40}) +
      0.2 * reads;
  double store = outputs * double(problem.output.getElementBytes()) / 24;

  double each = std::ceil(blocks / double(target.multiprocessors));
  double resident = std::min(each, double(plan.getResidentBlocks()));
  double hiding = 1 + 1.2 / (resident * warps);
  double wait = loads.areAsync ? 700 / double(plan.schedule.stages - 1) : 700;
  double alone =
      steps * (std::max(step * std::max(1.0, 4 / warps), wait) + 100) + 1500 +
      store;
  double cycles =
      std::max(each * (steps * step * hiding + store + 100 * warps) + 1500,
               std::ceil(each / resident) * alone);
  double busy = cycles / device::kCyclesPerMicrosecond;
  double stream = device::getStreamingTime(sizes.bytes, sizes.bytes);
  return std::max(busy, stream) + 0.25 * std::min(busy, stream) +
         device::kLaunchMicroseconds;
}

void Search::trySplits(const Plan &plan, const Loads &loads) {
  StagedSchedule schedule = plan.schedule;
  double packed = double(schedule.pack * problem.filter.getElementBytes()) *
                  sizes.getFilterElements();
  double packTime = 0;
  if (schedule.pack && !problem.isFilterConstant)
    packTime = device::kLaunchMicroseconds +
               device::getStreamingTime(4 * packed, packed);
  double tiles =
      std::ceil(sizes.getNumPixels() / double(sizes.phases * schedule.pixels)) *
      double(sizes.phases * sizes.g *
             llvm::divideCeilSigned(sizes.k, schedule.k));
  double steps =
      std::ceil(double(sizes.c) * sizes.getNumTaps() / double(schedule.depth));
  double most = std::min(
      {steps / 4, 1024.0,
       (device::getWorkspaceLimit(sizes) - packed) /
           (4 * double(plan.sumWords) * sizes.getOutputElements() + 1)});
  double spare = double(target.multiprocessors * plan.getResidentBlocks()) /
                 std::max(tiles, 1.0);

  // No split, and those that fill the chip once or twice.
  schedule.split = 0;
  for (double parts : {1.0, std::min(spare, most), std::min(2 * spare, most)}) {
    if (int64_t(parts) <= schedule.split)
      continue;
    schedule.split = int64_t(parts);
    parts = std::floor(parts);
    ranked.push_back(
        {schedule, predict(plan, loads, std::max(tiles, 1.0) * parts,
                           std::ceil(steps / parts)) +
                       packTime +
                       device::getCombineTime(sizes, schedule.split)});
  }
}

void Search::tryTile(StagedSchedule schedule) {
  constexpr int64_t mostPortableSums = 64, mostUnrolled = 1024;
  bool canPack = problem.k.isConstant() && problem.c.isConstant() &&
                 llvm::all_of(problem.axes, [](const Axis &axis) {
                   return axis.filter.isConstant();
                 });
  for (schedule.pack = 0; schedule.pack <= int64_t(canPack); ++schedule.pack) {
    Plan plan(schedule, problem, target);
    if (llvm::errorToBool(plan.check()) ||
        (!target.hasAsyncCopies() &&
         plan.instruction.unit != MatrixUnit::Cooperative &&
         plan.getSumRegisters() > mostPortableSums))
      return;
    Loads loads = getLoads(plan);
    // More stages hide latency only if no load waits in a register.
    if (schedule.stages > 2 && !loads.areAsync)
      continue;
    // Scalar multiplication needs its registers, and its loop must stay cached.
    bool isScalar = plan.instruction.unit == MatrixUnit::None;
    if (loads.registers > (isScalar ? 16 : 32) ||
        (isScalar && plan.getSumRegisters() * schedule.depth > mostUnrolled))
      continue;
    trySplits(plan, loads);
  }
}

std::vector<Ranked<StagedSchedule>>
StagedSchedule::rank(const Problem &problem, const GPUTarget &target) {
  struct Tile {
    int64_t pixels, k, pixelWarps, kWarps;
  };
  static constexpr Tile tiles[] = {
      {128, 128, 2, 4}, {128, 128, 2, 2}, {256, 128, 4, 2}, {128, 256, 2, 4},
      {256, 64, 4, 2},  {128, 64, 2, 2},  {64, 128, 1, 4},  {64, 64, 2, 2},
      {64, 64, 1, 2},   {256, 32, 4, 1},  {128, 32, 4, 1},  {32, 128, 1, 4},
      {64, 32, 2, 2},   {32, 64, 1, 4},   {256, 16, 4, 1},  {128, 16, 4, 1},
      {32, 32, 1, 2}};
  // With fewer terms or channels than this, most of an instruction is idle.
  constexpr int64_t fewestChannels = 4, fewestTerms = 8;
  Sizes sizes = Sizes::estimate(problem);
  if (sizes.k < fewestChannels ||
      double(sizes.c) * sizes.getNumTaps() < fewestTerms)
    return {};

  Search search(problem, target);
  int64_t least = std::max<int64_t>(Instruction::get(problem, target).depth, 8);
  for (Tile tile : tiles)
    for (int64_t depth : {least, 2 * least, 4 * least})
      for (int64_t stages = 2; stages <= (target.hasAsyncCopies() ? 4 : 2);
           ++stages)
        if (tile.k < 2 * sizes.k || tile.k <= 32)
          search.tryTile({tile.pixels, tile.k, depth, tile.pixelWarps,
                          tile.kWarps, stages});
  llvm::stable_sort(search.ranked);
  return std::move(search.ranked);
}
