// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// The geometry that follows from a wgmma schedule: tiles, stages and limits.

#include "Plan.h"
#include "../Access.h"
#include "Combine.h"
#include "ConvNd/Codegen/Common/Phase.h"
#include "Loaders/Gather.h"
#include "Loaders/Transposed.h"
#include "Pair/HandoverTiling.h"
#include "Pair/Plan.h"
#include "Prologue.h"

#include <numeric>

using namespace mlir;
using namespace mlir::convnd;
using namespace mlir::convnd::gpugen;

/// TMA's coordinates are 32-bit; this leaves room for a halo.
static constexpr int64_t kMaxCoordinate = int64_t(1) << 30;

Parameters WgmmaSchedule::getParameters(unsigned numAxes) {
  Parameters parameters = {{"consumers", &consumers, 1, 4},
                           {"blocks", &blocks, 1, 8},
                           {"g", &g, 1, 4},
                           {"k", &k, 8, 256},
                           {"c", &c, 1, 128},
                           {"taps", &taps, 1, 64},
                           {"slide", &slide, 1, 64},
                           {"im2col", &im2col, 0, 1},
                           {"gather", &folding.gatherInput, 0, 1},
                           {"resident", &resident, 0, 1},
                           {"ctas", &ctas, 1, 2},
                           {"split", &split, 1, 512},
                           {"transpose_x", &folding.transposeInput, 0, 1},
                           {"transpose_w", &folding.transposeFilter, 0, 1}};
  parameters.append(folding.getParameters(numAxes));
  if (next)
    parameters.push_back({"pair", &next->pair, 1, 1});
  if (next && next->c)
    parameters.push_back({"next_c", &next->c, 16, 64});
  if (next && next->k)
    parameters.append({{"next_k", &next->k, 8, 256},
                       {"next_taps", &next->taps, 1, 64},
                       {"next_resident", &next->resident, 0, 1},
                       {"interleave", &next->interleaves, 0, 1}});
  return parameters;
}

static llvm::Error checkAxis(const Axis &axis, size_t number) {
  constexpr int64_t maxPhases = 64;
  if (axis.inputDilation > maxPhases)
    return illegal("the input dilation of axis {0} is over {1}", number,
                   maxPhases);
  if (axis.inputDilation > 1 && axis.input.is(0))
    return illegal("the input is empty on axis {0}", number);
  Idx reach = axis.filter * axis.dilation + std::abs(axis.padLow.getMin()) +
              axis.output.getOr(1) * axis.stride + axis.input.getOr(1);
  if (reach.getMax() > kMaxCoordinate)
    return illegal("axis {0} is longer than 2^30", number);
  return llvm::Error::success();
}

llvm::Error WgmmaSchedule::checkProblem(const Problem &problem,
                                        const GPUTarget &target) {
  Type type = problem.input.getElementType();
  if (!target.hasTMA)
    return illegal("the tensor-core schedule needs sm_90a or later");
  if (problem.sumType.isF64())
    return illegal("tensor cores do not sum in f64");
  if (type.isF32() && !target.allowsTF32)
    return illegal("tensor cores take f32 only as TF32, under fast math");
  if (llvm::Error error = FoldedProblem::checkProblem(problem))
    return error;
  for (auto [number, axis] : llvm::enumerate(problem.axes))
    if (llvm::Error error = checkAxis(axis, number))
      return error;

  Workload sizes = Workload::estimate(problem);
  if (std::max({sizes.getNumPixels(), sizes.getNumTaps() * double(sizes.c),
                sizes.getInputElements() / double(sizes.g * sizes.c),
                double(sizes.g) * double(sizes.c + sizes.k)}) > kMaxCoordinate)
    return illegal("it has over 2^30 pixels, channels or terms");
  if (problem.follower)
    return checkPair(problem, target);
  return llvm::Error::success();
}

llvm::Error WgmmaSchedule::check(const Problem &problem,
                                 const GPUTarget &target) const {
  if (llvm::Error error = checkProblem(problem, target))
    return error;
  if (llvm::Error error = FoldedProblem::check(problem, folding))
    return error;
  return Planner(problem, folding, target).plan(*this).takeError();
}

Planner::Planner(const Problem &problem, const Folding &folding,
                 const GPUTarget &target)
    : target(target), folded(problem, folding),
      sizes(Workload::estimate(folded.shape)), gathers(folding.gatherInput) {
  unsigned numAxes = problem.getNumAxes();
  numOuterAxes =
      folding.transposeInput || gathers
          ? 0
          : numAxes - std::min(numAxes, FoldedProblem::kMaxSeparateAxes);
  Role contiguous = getContiguousRole(folded.stored);
  storesRows =
      contiguous == Role::n() ||
      (contiguous.isAxis() && !folded.unfolding.unfolds(contiguous.getAxis()));
  combinesByImage =
      problem.combiner && !problem.combined.front().strides[Role::n()].is(0);
  for (const Axis &axis : folded.shape.axes) {
    Problem alone;
    alone.axes = {axis};
    alone.axes.front().output = axis.output.getOr(Idx::kLimit);
    SmallVector<int64_t> paddings, taps;
    for (int64_t phase = 0; phase < getNumPhases(alone); ++phase) {
      Axis dense = selectPhase(alone, phase).axes.front();
      paddings.push_back(dense.padLow.getMin());
      taps.push_back(dense.filter.getMin());
    }
    maxPadding.push_back(*llvm::max_element(paddings));
    minPadding.push_back(*llvm::min_element(paddings));
    hasFixedTaps.push_back(llvm::all_equal(taps) &&
                           taps.front() == getMaxPhaseTaps(axis).getMin());
  }
  canUseIm2col = gathers || (!folding.transposeInput && fitsIm2col());

  const Follower *follower = folded.shape.follower.get();
  if (follower && follower->hasWindow) {
    window = follower->problem.axes;
    canUseIm2col = false;
  }
  if (follower && follower->kind == Follower::Kind::Gemm)
    next = std::make_unique<Planner>(follower->problem, Folding(), target);
}

bool Planner::fitsIm2col() const {
  if (numOuterAxes > 0)
    return false;
  // The axes share 16 bits for their offsets, and as many for each corner.
  int64_t limit = int64_t(1) << (16 / sizes.axes.size());
  for (auto [axis, dense, most, least] :
       llvm::zip_equal(folded.shape.axes, sizes.axes, maxPadding, minPadding)) {
    int64_t span = (dense.filter - 1) * dense.dilation;
    int64_t upper =
        (dense.output - 1) * dense.stride - most - (dense.input - 1);
    int64_t slack = 0;
    if (!axis.input.isConstant() || !axis.output.isConstant()) {
      upper = axis.maxOverhang / axis.inputDilation - span;
      slack = dense.stride + 2 * (most - least + 1);
    }
    if (span + most - least >= limit || std::abs(most) >= limit / 2 ||
        std::abs(upper) + slack >= limit / 2)
      return false;
  }
  return true;
}

static int64_t getDepth(const WgmmaSchedule &schedule) {
  return schedule.c * (schedule.folding.transposeInput ? schedule.taps : 1);
}

static TensorCore getTensorCore(const GPUTarget &target) {
  if (target.hasTensorMemory)
    return TensorCore::Tcgen05;
  return target.hasWarpgroupMMA ? TensorCore::Wgmma : TensorCore::MmaSync;
}

llvm::Error Planner::checkTile(const WgmmaSchedule &schedule) const {
  if (llvm::Error error = TransposedTiling::check(*this, schedule))
    return error;
  int64_t bytes = folded.inputType.getIntOrFloatBitWidth() / 8;
  int64_t rowBytes = schedule.g * getDepth(schedule) * bytes;
  if (rowBytes / schedule.g < kSliceBytes || !llvm::isPowerOf2_64(rowBytes) ||
      rowBytes > 128)
    return illegal("a stage's rows are {0} bytes; expected 32, 64 or 128, and "
                   "at least 32 in each group",
                   rowBytes);
  int64_t multiple = folded.inputType.isInteger() && schedule.k > 24 ? 16 : 8;
  if (getTensorCore(target) == TensorCore::MmaSync)
    multiple = 16;
  if (schedule.k % multiple)
    return illegal("'k' is {0}; expected a multiple of {1}", schedule.k,
                   multiple);
  if (schedule.g > 1 && (schedule.c != sizes.c || schedule.k < sizes.k))
    return illegal("with several groups in a tile, 'c' must be {0} and 'k' at "
                   "least {1}",
                   sizes.c, sizes.k);
  if (schedule.im2col && (!canUseIm2col || schedule.taps > 1 ||
                          schedule.consumers * schedule.blocks > 16))
    return illegal("im2col mode takes one tap at a time, at most 3 axes and "
                   "1024 rows, and a window within TMA's limits");
  for (auto [number, axis] : llvm::enumerate(sizes.axes))
    if (axis.stride > FoldedProblem::kMaxStride &&
        !schedule.folding.transposeInput)
      return illegal("the stride of axis {0} is {1}; the limit is {2}", number,
                     axis.stride, FoldedProblem::kMaxStride);
  return llvm::Error::success();
}

static llvm::Error planRegisters(WgmmaPlan &plan, bool loadsExtras,
                                 const GPUTarget &target) {
  constexpr int64_t perMultiprocessor = 512, tensorColumns = 512;
  constexpr int64_t leastForProducer = 32, forPrologue = 80, plenty = 24;
  // What a consumer may take, and what it needs for addresses and counters.
  constexpr int64_t mostForConsumer = 232, forAddresses = 40;
  const WgmmaSchedule &schedule = plan.schedule;
  int64_t warpgroups = schedule.consumers + schedule.producers;
  int64_t atLaunch = perMultiprocessor / schedule.ctas / warpgroups / 8 * 8;
  int64_t total = atLaunch * warpgroups;
  // Only a chip's own instructions move registers between warpgroups.
  int64_t most = target.hasOwnInstructions ? mostForConsumer : atLaunch;
  // mma.sync also needs two slices of factors in registers.
  bool holdsFactors = plan.core == TensorCore::MmaSync;
  int64_t overhead =
      forAddresses + (holdsFactors ? 8 * (schedule.blocks + 2) : 0);
  if (plan.core == TensorCore::Tcgen05 &&
      plan.getTensorColumns() * schedule.ctas > tensorColumns)
    return illegal(
        "its sums would take {0} columns of tensor memory; the limit "
        "is {1}",
        plan.getTensorColumns(), tensorColumns / schedule.ctas);
  int64_t accumulators = schedule.blocks * schedule.g;
  // ptxas starts an accumulator's next chain before it has promoted the last.
  if (plan.promotes)
    accumulators +=
        1 + (schedule.taps * schedule.c > kChainTerms ? accumulators : 0);
  WgmmaSchedule::Next next = schedule.next.value_or(WgmmaSchedule::Next());
  int64_t own = accumulators * schedule.k / 2,
          nextSums = schedule.blocks * next.k / 2;
  int64_t sums = next.interleaves ? own + nextSums : std::max(own, nextSums);
  int64_t k = std::max(schedule.k, next.k);
  // ptxas fits each instruction into the registers that a launch starts with.
  if (int64_t widest = 2 * (atLaunch - overhead + 8);
      k > widest && !holdsFactors)
    return illegal("'k' is {0}; with so many threads the limit is {1}", k,
                   widest);
  int64_t forProducers =
      schedule.producers * (plan.hasPrologue ? forPrologue : leastForProducer);
  int64_t each =
      std::min(most, (total - forProducers) / schedule.consumers / 8 * 8);
  if (plan.hasPrologue && atLaunch < forPrologue)
    return illegal("with so many threads, the prologue would lack registers");
  if (sums + overhead > each)
    return illegal("a thread would keep {0} sums; the limit is {1}", sums,
                   each - overhead);

  // A producer that gathers needs registers more than extras do.
  if (schedule.folding.gatherInput)
    each = std::min(each, int64_t(llvm::alignTo(sums + overhead + 8, 8)));
  else if (!loadsExtras && sums + overhead + plenty <= atLaunch)
    each = atLaunch;
  // The spare registers serve the epilogue, which in a pair is the follower's.
  plan.spareRegisters =
      std::max(each, atLaunch) - (next.k ? nextSums : sums) - overhead;
  plan.producerRegisters = atLaunch;
  if (each > atLaunch) {
    plan.consumerRegisters = each;
    plan.producerRegisters =
        (total - each * schedule.consumers) / schedule.producers / 8 * 8;
  }
  return llvm::Error::success();
}

static llvm::Error planSharedMemory(WgmmaPlan &plan, const GPUTarget &target) {
  constexpr int64_t reserved = 1024;
  int64_t perMultiprocessor = target.sharedBytes + reserved;
  constexpr int64_t forCache = 32 * 1024L;
  const WgmmaSchedule &schedule = plan.schedule;
  // The barriers of a prologue's ring, and of a handover's, take room too.
  constexpr int64_t longestRing = 12, allStages = 15;
  int64_t mostStages = std::min(
      longestRing,
      (allStages - (plan.handover ? plan.handover->getNumTeams() : 0)) /
          (plan.hasPrologue ? 2 : 1));
  int64_t budget = perMultiprocessor / schedule.ctas - reserved;
  int64_t resident = plan.handover ? countPairBytes(plan) : plan.residentBytes;
  int64_t fixed =
      resident + plan.consumers * plan.stagingBytes + tile::kBarrierBytes;
  plan.stages = std::min(mostStages, (budget - fixed) / plan.stageBytes);
  if (plan.stages < 2)
    return illegal("it needs {0} bytes of shared memory; the limit is {1}",
                   fixed + 2 * plan.stageBytes, budget);
  // A gather's loads in flight take room in L1, which has only what shared
  // memory leaves.
  if (schedule.folding.gatherInput) {
    int64_t stages =
        (budget - forCache / schedule.ctas - fixed) / plan.stageBytes;
    plan.isCacheSmall = stages < 2;
    plan.stages = std::clamp<int64_t>(stages, 2, plan.stages);
  }
  plan.residentOffset = plan.stages * plan.stageBytes;
  plan.stagingOffset = plan.residentOffset + resident;
  plan.sharedBytes = plan.residentOffset + fixed;
  if (plan.handover)
    placePair(plan);
  return llvm::Error::success();
}

/// Counts the main loop's steps, and the bytes of each thing in shared memory.
llvm::Error Planner::planStage(WgmmaPlan &plan) const {
  constexpr int64_t mostUnrolled = 512;
  const WgmmaSchedule &schedule = plan.schedule;
  plan.elementBytes = folded.inputType.getIntOrFloatBitWidth() / 8;
  plan.depth = getDepth(schedule);
  plan.chunks = llvm::divideCeilSigned(folded.usedChannels, schedule.c);
  plan.slices = llvm::divideCeilSigned(
      (plan.depth > schedule.c ? plan.depth : std::min(schedule.c, sizes.c)) *
          plan.elementBytes,
      kSliceBytes);
  plan.columnTiles = llvm::divideCeilSigned(sizes.k, schedule.k);
  plan.groupTiles = llvm::divideCeilSigned(sizes.g, schedule.g);
  if (int64_t count =
          plan.getSlidingTaps() * plan.slices * schedule.g * plan.blocks;
      count > mostUnrolled)
    return illegal("a step would unroll {0} wgmmas; the limit is {1}", count,
                   mostUnrolled);

  // Each 16 columns are then a load and two instructions of their own.
  if (int64_t count = plan.getSlidingTaps() * plan.slices * schedule.g *
                      plan.blocks * schedule.k / 16;
      plan.core == TensorCore::MmaSync && count > mostUnrolled)
    return illegal("a step would unroll {0} products; the limit is {1}", count,
                   mostUnrolled);

  auto align = [](int64_t bytes) {
    return int64_t(llvm::alignTo(bytes, kSwizzleSpan));
  };
  plan.filterRowBytes = plan.depth * plan.elementBytes;
  plan.inputRowBytes = schedule.g * plan.filterRowBytes;
  plan.filterTileBytes =
      int64_t(
          llvm::alignTo(schedule.k, plan.transposesFilter ? kBlockRows : 1)) *
      plan.inputRowBytes;
  const InputTiling &input = *plan.input;
  int64_t load = isa<HandoverTiling>(input)
                     ? 0
                     : input.numLines * input.lineLength * plan.elementBytes;
  plan.matrixBytes = align(load);
  plan.inputBytes = input.numMatrices * plan.matrixBytes;
  int64_t streamed =
      schedule.resident ? 0 : plan.getSlidingTaps() * plan.filterTileBytes;
  plan.stageBytes = plan.inputBytes + align(streamed);
  plan.loadedInputBytes = gathers ? 0 : input.numMatrices * load;
  plan.loadedBytes = plan.loadedInputBytes + streamed;
  if (schedule.resident)
    plan.residentBytes = folded.shape.getNumTaps().getMin() * plan.chunks *
                         plan.filterTileBytes * plan.getTilesInTurn();
  // A chunk of the tile, with 16 bytes of padding on each row or column.
  plan.stagingBytes =
      kBlockRows * (std::min(kChunkBytes, 4 * schedule.g * schedule.k *
                                              (storesRows ? plan.blocks : 1)) +
                    16);
  plan.stagingBytes =
      std::max(plan.stagingBytes, Combine::getSharedBytes(folded.shape));
  return llvm::Error::success();
}

llvm::Expected<WgmmaPlan> Planner::plan(const WgmmaSchedule &schedule) {
  if (llvm::Error error = checkTile(schedule))
    return error;
  if (schedule.next)
    if (llvm::Error error = checkLeader(schedule))
      return error;
  WgmmaPlan plan{};
  plan.isPaired = schedule.next.has_value();
  plan.schedule = schedule;
  plan.consumers = schedule.consumers;
  plan.blocks = schedule.blocks;
  plan.core = getTensorCore(target);
  plan.promotes = folded.inputType.isFloat(8) && plan.core == TensorCore::Wgmma;
  plan.hasPrologue = folded.shape.prologue != nullptr;
  if (llvm::Error error = Prologue::check(*this, schedule))
    return error;
  if (llvm::Error error = planRegisters(
          plan, plan.isPaired || !folded.shape.extras.empty(), target))
    return error;
  if (llvm::Error error =
          createInputTiling(*this, schedule).moveInto(plan.input))
    return error;
  plan.transposesFilter = schedule.folding.transposeFilter;
  if (llvm::Error error = Combine::check(*this, plan))
    return error;

  if (llvm::Error error = planStage(plan))
    return error;
  if (schedule.next && schedule.next->c)
    if (llvm::Error error = planPair(plan))
      return error;
  if (llvm::Error error = planSharedMemory(plan, target))
    return error;
  if (gathers)
    if (llvm::Error error = planGather(*this, plan).moveInto(plan.gather))
      return error;
  return plan;
}

bool WgmmaPlan::takesTapsFirst() const {
  // If L2 cannot hold the rows of all blocks, each tap would read them from
  // DRAM again.
  constexpr int64_t cacheShare = 256 << 10;
  bool overflows = !input->isTransposed &&
                   getRows() * chunks * inputRowBytes * schedule.ctas >
                       cacheShare * columnTiles;
  // A follower may get its channels a piece at a time.
  return overflows || input->kind == InputTiling::Kind::Handover;
}

tile::SharedType WgmmaPlan::getInputType(Type element) const {
  if (const auto *handed = dyn_cast<HandoverTiling>(input.get()))
    return handed->getType(element);
  Point shape = {input->numLines, input->lineLength};
  if (input->isTransposed)
    std::swap(shape.row, shape.column);
  int64_t lineBytes = input->lineLength * elementBytes;
  return MatrixStorage{element, shape, input->isTransposed, lineBytes,
                       lineBytes}
      .getType({stages, input->numMatrices}, {stageBytes, matrixBytes}, 0);
}

tile::SharedType WgmmaPlan::getFilterType(Type element) const {
  int64_t rows = transposesFilter ? kBlockRows : schedule.k;
  int64_t lineBytes = transposesFilter ? kTransposedRowBytes : filterRowBytes;
  MatrixStorage storage{
      element, {rows, depth}, transposesFilter, lineBytes, lineBytes};
  int64_t bytes = rows * filterRowBytes, matrices = filterTileBytes / bytes;
  if (!schedule.resident)
    return storage.getType({stages, getSlidingTaps(), matrices},
                           {stageBytes, filterTileBytes, bytes}, inputBytes);
  int64_t tapBytes = chunks * filterTileBytes;
  return storage.getType({residentBytes / tapBytes, chunks, matrices},
                         {tapBytes, filterTileBytes, bytes}, residentOffset);
}
