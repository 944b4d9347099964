// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Reduces what a consumer stores, for the combiners.

#include "Combine.h"

#include "../Parts.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mlir::convnd;
using namespace mlir::convnd::gpugen;

static constexpr int64_t kTotalBytes = 4;

llvm::Error Combine::check(const Planner &planner, const WgmmaPlan &plan) {
  // Narrower vectors would be stored in a loop.
  constexpr int64_t leastWidth = 4, widestChunk = 64;
  const Problem &problem = planner.folded.stored;
  if (!problem.combiner)
    return llvm::Error::success();
  const WgmmaSchedule &schedule = plan.schedule;
  if (llvm::Error error = checkCombiners(problem))
    return error;
  const Unfolding &unfolding = planner.folded.unfolding;
  if (planner.storesRows ||
      getVectorWidth(problem.output, Role::k(), problem.k) < leastWidth ||
      (!unfolding.isIdentity() && (unfolding.digits.back().role != Role::k() ||
                                   schedule.folding.groups > 1)))
    return illegal("combiners need an output whose channels lie in vectors");
  if (int64_t rest = schedule.g * schedule.k % widestChunk;
      rest && !llvm::isPowerOf2_64(rest))
    return illegal("with combiners, a tile's columns beyond a multiple of {0} "
                   "must be a power of two",
                   widestChunk);
  if (schedule.split > 1 || schedule.folding.transposeInput)
    return illegal("combiners take neither a split nor a transposed input");
  if (planner.combinesByImage &&
      !plan.input->countRunsInImage(
          Tiles(plan, planner, planner.folded.shape).pixels,
          plan.blocks * kBlockRows))
    return illegal(
        "a consumer's rows would mix the images that combiners keep apart");
  return llvm::Error::success();
}

/// The elements of a total's plane in shared memory. A thread's lanes have one
/// count, and each of the two rounds has its own place for that.
static int64_t getPlaneSize(ReductionKind kind) {
  return kWarpgroupThreads * (kind == ReductionKind::Count ? 2 : kGroupRows);
}

static int64_t countBytes(ArrayRef<ReductionKind> kinds) {
  return kTotalBytes * llvm::sum_of(llvm::map_range(kinds, getPlaneSize));
}

int64_t Combine::getSharedBytes(const Problem &problem) {
  return problem.combiner ? countBytes(*problem.combiner->getKinds()) : 0;
}

/// A run is the rows of one consumer in one tile.
static Idx countRuns(const WgmmaPlan &plan, const Tiles &tiles) {
  if (tiles.planner.combinesByImage)
    return *plan.input->countRunsInImage(tiles.pixels,
                                         plan.blocks * kBlockRows);
  return product(tiles.rowTiles) * plan.consumers;
}

Idx Combine::countParts(const WgmmaPlan &plan, const Tiles &tiles) {
  Idx parts = countRuns(plan, tiles) * tiles.phases;
  for (RoleDigit digit : tiles.planner.folded.unfolding.digits)
    if (digit.role.isAxis())
      parts *= digit.extent;
  return parts;
}

Combine::Combine(Emitter &emitter, const WgmmaPlan &plan, const OutputMap &map,
                 Idx consumer, Idx thread)
    : emitter(emitter), plan(plan), map(map), combiner(*map.problem.combiner),
      kinds(*combiner.getKinds()), consumer(consumer), thread(thread) {}

void Combine::add(ValueRange terms, Cond isInside) {
  isWhole &= isInside.isTrue();
  totals = addTerms(emitter, combiner, totals, terms, isInside);
}

/// The planes take the place of the staged chunk.
SharedTile Combine::getPlane(size_t total, int64_t round) const {
  int64_t length = getPlaneSize(kinds[total]);
  int64_t offset =
      plan.stagingOffset + countBytes(ArrayRef(kinds).take_front(total));
  if (kinds[total] == ReductionKind::Count) {
    length = kWarpgroupThreads;
    offset += round * length * kTotalBytes;
  }
  return {emitter,
          MatrixStorage{
              emitter.getF32Type(), {1, length}, false, length * kTotalBytes}
              .getType(plan.consumers, plan.stagingBytes, offset)};
}

static int64_t getWidth(Value vector) {
  return cast<VectorType>(vector.getType()).getNumElements();
}

/// Lays the threads' vectors end to end, in a plane for each total.
void Combine::share(ValueRange own, int64_t round) const {
  for (auto [total, vector] : llvm::enumerate(own)) {
    bool isCount = kinds[total] == ReductionKind::Count;
    if (isCount && isWhole)
      continue;
    int64_t width = isCount ? 1 : getWidth(vector);
    int64_t piece = std::min(width, kVectorBytes / kTotalBytes);
    for (int64_t first = 0; first < width; first += piece) {
      auto lanes = llvm::to_vector(llvm::seq(first, first + piece));
      getPlane(total, round)
          .write(emitter.createOrFold<vector::ShuffleOp>(vector, vector, lanes),
                 {consumer, 0, {thread * width, first}});
    }
  }
  tile::SyncWarpgroupOp::create(emitter, asI32(emitter, consumer));
}

/// Combines `count` elements of the planes, from the thread's own place on, as
/// a tree.
Values Combine::merge(ValueRange own, int64_t round, int64_t count,
                      int64_t spacing) const {
  SmallVector<Values> tuples(count);
  for (auto [total, vector] : llvm::enumerate(own)) {
    bool isCount = kinds[total] == ReductionKind::Count;
    int64_t lanes = isCount ? getWidth(vector) : 1;
    for (auto [number, tuple] : llvm::enumerate(tuples))
      tuple.push_back(
          isCount && isWhole
              ? pack(emitter, getLane(emitter, vector, 0))
              : getPlane(total, round)
                    .read({consumer,
                           0,
                           {thread / lanes, int64_t(number) * spacing / lanes}},
                          1));
  }
  return addAsTree(emitter, combiner, tuples);
}

void Combine::store(Idx column, ValueRange values) const {
  const Tiles &tiles = map.tiles;
  OutputRun run{{}, Role::k(), 1, true};
  ByRole digits = map.placeColumn(run, column);
  Idx part = map.tile.rowTile * plan.consumers + consumer;
  if (tiles.planner.combinesByImage) {
    Idx image = part;
    part = takeDigit(image, maxOf(countRuns(plan, tiles), 1));
    run.start[Role::n()] = image;
    run.isInside = run.isInside && image < map.problem.n;
  }
  part = part * tiles.phases + map.tile.phase;
  for (RoleDigit digit : tiles.planner.folded.unfolding.digits)
    if (digit.role.isAxis())
      part = part * digit.extent + digits[digit.role];
  run.start[Role::c()] = part;
  emitter.when(run.isInside, [&] {
    for (auto [view, value] : llvm::zip_equal(map.problem.combined, values))
      gpugen::store(emitter, value, Run::along(view, run.role, run.start, 1));
  });
}

void Combine::flush(int64_t firstColumn, int64_t columns) {
  tile::SyncWarpgroupOp::create(emitter, asI32(emitter, consumer));
  share(totals, 0);
  // A thread overwrites only the first element that it has read itself.
  Values column = merge(totals, 0, map.width, kWarpgroupThreads);
  share(column, 1);
  emitter.when(thread < columns, [&] {
    store(thread.assume(0, columns - 1) + firstColumn,
          merge(column, 1, kWarpgroupThreads / columns, columns));
  });
  isWhole = true;
  totals.clear();
}
