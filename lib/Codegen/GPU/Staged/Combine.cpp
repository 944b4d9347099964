// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Reduces what a block stores, for the combiners.

#include "Combine.h"

#include "../Access.h"
#include "../Parts.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mlir::convnd;
using namespace mlir::convnd::gpugen;
using namespace mlir::convnd::gpugen::staged;

static constexpr int64_t kTotalBytes = 4;
static constexpr int64_t kVectorTotals = kVectorBytes / kTotalBytes;

llvm::Error Combine::check(const StagedPlan &plan, const Problem &problem) {
  if (!problem.combiner)
    return llvm::Error::success();
  if (llvm::Error error = checkCombiners(problem))
    return error;
  if (plan.schedule.split > 1 || problem.unfolded ||
      plan.pixelRoles.front() != Role::n() ||
      getContiguousRole(problem) != Role::k())
    return illegal("combiners need an output whose channels come last, with "
                   "no split and no unfolding");
  return llvm::Error::success();
}

std::pair<Idx, int64_t> Combine::rankLanes(const StagedPlan &plan, Idx lane) {
  tile::FragmentLayout layout = plan.getStoredLayout();
  int64_t count = 1;
  for (auto &[extent, step] : layout.threads) {
    bool movesPixel = (plan.swaps ? step.column : step.row) != 0;
    step = {movesPixel ? std::exchange(count, count * extent) : 0, 0};
  }
  return {layout.locate(lane).row, count};
}

static int64_t countRanks(const StagedPlan &plan) {
  return Combine::rankLanes(plan, 0).second * plan.input.warps;
}

/// A total has a matrix, with a line for each rank. Padding staggers the lines.
static int64_t getPitchBytes(const StagedPlan &plan) {
  return plan.filter.rows * kTotalBytes + kVectorBytes;
}

int64_t Combine::getSharedBytes(const StagedPlan &plan) {
  return plan.numTotals
             ? plan.numTotals * countRanks(plan) * getPitchBytes(plan)
             : 0;
}

static int64_t getWidth(Value vector) {
  return cast<VectorType>(vector.getType()).getNumElements();
}

void Combine::add(int64_t column, ValueRange terms, Cond isInside) {
  totals[column] =
      addTerms(emitter, *problem.combiner, totals[column], terms, isInside);
}

void Combine::store(function_ref<Values(Idx)> getTotals) const {
  int64_t columns = plan.filter.rows;
  for (int64_t first = 0; first < columns; first += plan.getThreads()) {
    Idx column = tile.thread + first;
    ByRole start = ByRole().with(Role::g(), tile.group);
    start[Role::k()] = tile.channels * columns + column;
    start[Role::c()] = tile.part;
    emitter.when(column < columns && start[Role::k()] < problem.k, [&] {
      for (auto [view, total] : llvm::zip_equal(
               problem.combined, getTotals(column.assume(0, columns - 1))))
        gpugen::store(emitter, total, Run::along(view, Role::k(), start, 1));
    });
  }
}

void Combine::storeNeutral() const {
  store([&](Idx) { return problem.combiner->getNeutral(emitter, 1); });
}

void Combine::flush(const ThreadSums &held) const {
  int64_t ranks = countRanks(plan), pitch = getPitchBytes(plan);
  SharedTile shared(emitter, MatrixStorage{emitter.getF32Type(),
                                           {ranks, plan.filter.rows},
                                           /*isTransposed=*/false,
                                           pitch}
                                 .getType(plan.numTotals, ranks * pitch, 0));
  gpu::BarrierOp::create(emitter);
  for (const auto &[column, tuple] : totals) {
    for (auto [total, vector] : llvm::enumerate(tuple)) {
      int64_t piece = std::min(getWidth(vector), kVectorTotals);
      for (int64_t first = 0; first < getWidth(vector); first += piece)
        shared.write(
            emitter.createOrFold<vector::ShuffleOp>(
                vector, vector,
                llvm::to_vector(llvm::seq(first, first + piece))),
            {int64_t(total), held.rank, {held.origin.column, column + first}});
    }
  }
  gpu::BarrierOp::create(emitter);
  store([&](Idx column) {
    SmallVector<Values> tuples(ranks);
    for (auto [rank, tuple] : llvm::enumerate(tuples))
      for (int64_t total = 0; total < plan.numTotals; ++total)
        tuple.push_back(shared.read({total, int64_t(rank), column}, 1));
    return addAsTree(emitter, *problem.combiner, tuples);
  });
}
