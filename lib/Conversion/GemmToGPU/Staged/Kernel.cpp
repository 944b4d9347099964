// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// The staged kernel: a pipeline of loads, barriers and multiplications.

#include "../Copy.h"
#include "../SplitReduction.h"
#include "ConvNd/Codegen/Phase.h"
#include "Epilogue.h"
#include "Loader.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace mlir;
using namespace mlir::convnd;
using namespace mlir::convnd::gpugen;
using namespace mlir::convnd::gpugen::staged;

/// Sums the steps `[begin, end)`, of which there is at least one. Nothing
/// writes the stage that slower warps may still read, so one barrier a step is
/// enough.
static Values emitPipeline(Emitter &emitter, int64_t stages,
                           const Loader &input, const Loader &filter,
                           const Multiplier &multiplier, Idx begin, Idx end) {
  bool isAsync = input.isAsync() || filter.isAsync();
  Idx steps = end - begin;
  auto startCopies = [&](Idx index) {
    if (!isAsync)
      return;
    emitter.when(index < steps, [&] {
      input.copy(begin + index, index % stages);
      filter.copy(begin + index, index % stages);
    });
    NVVM::CpAsyncCommitGroupOp::create(emitter);
  };
  emitter.loop(0, stages - 1, 1, startCopies);

  // The loop carries the next step's vectors, and then the accumulators.
  Values initial = input.fetch(begin);
  size_t inputs = initial.size();
  llvm::append_range(initial, filter.fetch(begin));
  size_t vectors = initial.size();
  llvm::append_range(initial, multiplier.getZeros());

  Values last =
      emitter.loop(0, steps, 1, initial, [&](Idx index, ValueRange carried) {
        Idx step = begin + index, stage = index % stages;
        input.deposit(carried.take_front(inputs), step, stage);
        filter.deposit(carried.slice(inputs, vectors - inputs), step, stage);
        // Ahead of the barrier, no compiler can put these loads off until their
        // use.
        Idx following = minOf(step + 1, end - 1);
        Values next = input.fetch(following);
        llvm::append_range(next, filter.fetch(following));
        if (isAsync)
          NVVM::CpAsyncWaitGroupOp::create(emitter, uint32_t(stages - 2));
        gpu::BarrierOp::create(emitter);
        startCopies(index + (stages - 1));
        llvm::append_range(
            next, multiplier.multiply(stage, carried.drop_front(vectors)));
        return next;
      });
  return Values(last.begin() + vectors, last.end());
}

static void emitTile(Emitter &emitter, const Plan &plan, const Problem &problem,
                     const BlockTile &tile, std::pair<Idx, Idx> steps,
                     Idx thread) {
  std::pair<SharedTile, SharedTile> shared =
      SharedTile::allocate(emitter, plan);
  const SharedTile &inputs = shared.first, &weights = shared.second;
  std::unique_ptr<Multiplier> multiplier = Multiplier::create(
      {emitter, plan.instruction, plan.swaps ? weights : inputs,
       plan.swaps ? inputs : weights, problem.sumType, thread});
  auto reduce = [&] {
    Loader input(emitter, plan, problem, inputs, tile.group, tile.pixels,
                 thread);
    Loader filter(emitter, plan, problem, weights, tile.group, tile.channels,
                  thread);
    return emitPipeline(emitter, plan.schedule.stages, input, filter,
                        *multiplier, steps.first, steps.second);
  };
  Values sums = emitter.choose(steps.first < steps.second, reduce,
                               [&] { return multiplier->getZeros(); });
  storeSums(emitter, plan, problem, tile, multiplier->getSums(sums));
}

void StagedSchedule::emit(GPUEmitter &emitter, const Problem &given) const {
  Plan plan(*this, given, emitter.target);
  Problem problem = given;
  if (pack)
    problem.filter =
        emitDenseCopy(emitter, given.filter, given.filter.getElementType(),
                      plan.getPackedDims(given));
  SplitReduction reduction(emitter, problem, split);

  // Blocks that read the same pixels run together.
  SmallVector<Idx> counts = {
      split, ceilDiv(selectPhase(problem, 0).getNumPixels(), pixels),
      getNumPhases(problem), problem.g, ceilDiv(problem.k, k)};
  GPUEmitter::Grid grid{product(counts), plan.getThreads()};
  if (SharedTile::isDynamic(emitter.target)) {
    grid.sharedBytes = plan.getSharedBytes();
    grid.residentBlocks = plan.getResidentBlocks();
  }
  emitter.launch(kFamily, grid, [&](Idx block, Idx thread) {
    emitter.awaitPreviousLaunch();
    SmallVector<Idx> digits = delinearize(block, counts);
    Idx part = digits[0], phase = digits[2];
    BlockTile tile{digits[3], digits[1], digits[4]};
    Problem dense = selectPhase(reduction.selectPart(part), phase);
    Idx steps = ceilDiv(dense.c * dense.getNumTaps(), depth);
    // A later phase may have fewer tiles than the first.
    Cond hasPixels =
        phase.is(0) ? Cond(true) : tile.pixels * pixels < dense.getNumPixels();
    emitter.when(hasPixels, [&] {
      emitTile(emitter, plan, dense, tile, reduction.getSteps(part, steps),
               thread);
    });
  });
  reduction.finish();
  if (pack)
    problem.filter.release(emitter);
}
