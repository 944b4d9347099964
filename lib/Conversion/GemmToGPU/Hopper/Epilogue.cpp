// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Takes a consumer's sums from the tensor cores' layout to the output's.

#include "Epilogue.h"
#include "ConvNd/Codegen/Elements.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace mlir;
using namespace mlir::convnd;
using namespace mlir::convnd::gpugen;

/// A thread holds 4 sums of each strip of 8 columns, and a warp 16 rows.
static constexpr int64_t kStripColumns = 8, kStripSums = 4, kWarpRows = 16;

Epilogue::Epilogue(Emitter &emitter, const Planner &planner, const Plan &plan,
                   const SharedMemory &shared, const Tiles &tiles,
                   const Tile &tile, Idx consumer, Idx thread)
    : emitter(emitter), plan(plan), shared(shared),
      map(planner, plan, tiles, tile), problem(map.problem), consumer(consumer),
      thread(thread),
      finishesEarly(problem.output.getElementBytes() == 2 &&
                    problem.epilogue->back().getNumOperands() == 1 &&
                    llvm::none_of(problem.extras,
                                  [&](const View &extra) {
                                    return map.dependsOnRow(extra);
                                  })),
      stagedType(finishesEarly ? problem.output.getElementType()
                               : problem.sumType),
      stagedBytes(finishesEarly ? 2 : 4) {}

Idx Epilogue::getOffset(const Chunk &chunk, Idx row, Idx column) const {
  if (map.alongRows)
    std::swap(row, column);
  return consumer * plan.stagingBytes + plan.stagingOffset + row * chunk.pitch +
         column * stagedBytes;
}

void Epilogue::synchronize() const {
  NVVM::BarrierOp::create(emitter, Type(), asI32(emitter, consumer + 1),
                          asI32(emitter, kWarpgroupThreads), nullptr, Value());
}

/// Each extra's elements for an even column and the next.
Values Epilogue::loadColumnPairs(Idx column) const {
  if (!map.alongRows && map.role == Role::k() && map.width > 1)
    return map.locateColumns(column, 2).loadExtras(emitter, problem);
  Values pairs = map.locateColumns(column, 1).loadExtras(emitter, problem);
  for (auto [pair, next] : llvm::zip_equal(
           pairs,
           map.locateColumns(column + 1, 1).loadExtras(emitter, problem)))
    pair =
        pack(emitter, {getLane(emitter, pair, 0), getLane(emitter, next, 0)});
  return pairs;
}

/// Runs the epilogue and stages its 16-bit results, 8x8 matrices at a time.
void Epilogue::stageResults(const Chunk &chunk, int64_t block,
                            ValueRange sums) const {
  Idx lane = thread % 32, warp = thread / 32;
  Values words;
  for (int64_t column = 0; column < chunk.columns; column += kStripColumns) {
    Values extras =
        loadColumnPairs(lane % 4 * 2 + (chunk.firstColumn + column));
    for (int64_t first : {0, 2}) {
      Value pair = pack(emitter, sums.slice(column / 2 + first, 2));
      words.push_back(LLVM::BitcastOp::create(
          emitter, emitter.getI32Type(),
          emitEpilogue(emitter, problem, pair, extras).front()));
    }
  }

  // Each lane names one line of one matrix: two halves of two strips.
  Idx line = lane % 8, left = lane / 16 * kStripColumns;
  Idx top = warp * kWarpRows + lane / 8 % 2 * 8 + block * kBlockRows;
  Idx start = map.alongRows ? getOffset(chunk, top, left + line)
                            : getOffset(chunk, top + line, left);
  int64_t stripBytes = kStripColumns * (map.alongRows ? chunk.pitch : 2);
  for (size_t first = 0; first < words.size(); first += 4)
    NVVM::StMatrixOp::create(
        emitter, shared.getPointer(start + int64_t(first / 2) * stripBytes),
        ArrayRef(words).drop_front(first).take_front(4),
        map.alongRows ? NVVM::MMALayout::col : NVVM::MMALayout::row,
        NVVM::LdStMatrixShapeAttr::get(emitter.getContext(), 8, 8),
        NVVM::LdStMatrixEltType::B16);
}

void Epilogue::stageSums(const Chunk &chunk, int64_t block,
                         ValueRange sums) const {
  Idx lane = thread % 32;
  Idx start =
      getOffset(chunk, thread / 32 * kWarpRows + lane / 4 + block * kBlockRows,
                lane % 4 * 2);
  int64_t rowBytes = chunk.pitch, columnBytes = stagedBytes;
  if (map.alongRows)
    std::swap(rowBytes, columnBytes);
  int64_t count = map.alongRows ? 1 : 2;
  for (int64_t i = 0; i < int64_t(sums.size()); i += count) {
    int64_t row = i / 2 % 2 * 8,
            column = i / kStripSums * kStripColumns + i % 2;
    LLVM::StoreOp::create(
        emitter, pack(emitter, sums.slice(i, count)),
        shared.getPointer(start + (row * rowBytes + column * columnBytes)),
        stagedBytes * count);
  }
}

/// The vector of a chunk whose number is `first` more than the thread's. They
/// are numbered so that neighbours are neighbours in the output.
Epilogue::Item Epilogue::getItem(const Chunk &chunk, int64_t first) const {
  Idx own = thread;
  auto take = [&](int64_t extent) {
    // Apart, the thread's share is computed once and the rest is a constant.
    own += first % extent;
    first /= extent;
    return takeDigit(own, extent);
  };
  int64_t rows = chunk.blocks * kBlockRows;
  Idx row, column;
  if (map.alongRows) {
    // The blocks of a box may lie side by side, each 8 pixels wide.
    int64_t run = plan.box ? plan.box->getRun(1) : kBlockRows;
    row = take(run / map.width) * map.width;
    row += take(chunk.blocks) * kBlockRows;
    row += take(kBlockRows / run) * run;
    column = own + first;
  } else if (map.role.isAxis()) {
    int64_t run = getPowerOfTwoFactor(
        plan.schedule.folding.outputs[map.role.getAxis()], kStripColumns);
    column = take(run / map.width) * map.width;
    row = take(rows);
    column += (own + first) * run;
  } else {
    column = take(chunk.columns / map.width) * map.width;
    row = own + first;
  }
  Cond exists = row < rows && column < chunk.columns;
  row = minOf(row, rows - 1);
  column = minOf(column, chunk.columns - (map.alongRows ? 1 : map.width));

  Idx top = (consumer * plan.blocks + chunk.firstBlock) * kBlockRows;
  if (map.isMisaligned()) {
    // Rotates the line, so that each warp's store starts on a sector.
    int64_t sector = 32 / problem.output.getElementBytes();
    Idx start = problem.output.offsetOf(
        map.locate(top, column + chunk.firstColumn).start);
    row = (row + sector - start % sector) % rows;
  }
  OutputRun run = map.locate(top + row, column + chunk.firstColumn);
  run.isInside = run.isInside && exists;
  return {run, getOffset(chunk, row, column),
          finishesEarly ? Values() : run.loadExtras(emitter, problem)};
}

void Epilogue::storeChunk(const Chunk &chunk, ArrayRef<Values> sums) const {
  SmallVector<Item, 0> items;
  int64_t count = chunk.blocks * kBlockRows * chunk.columns / map.width;
  for (int64_t first = 0; first < count; first += kWarpgroupThreads)
    items.push_back(getItem(chunk, first));

  synchronize();
  for (int64_t block = 0; block < chunk.blocks; ++block) {
    ValueRange part = ValueRange(sums[chunk.firstBlock + block])
                          .slice(chunk.firstColumn / 2, chunk.columns / 2);
    if (finishesEarly)
      stageResults(chunk, block, part);
    else
      stageSums(chunk, block, part);
  }
  synchronize();

  auto type = VectorType::get(map.width, stagedType);
  Values vectors = llvm::map_to_vector(items, [&](const Item &item) -> Value {
    return LLVM::LoadOp::create(
        emitter, type, shared.getPointer(item.offset),
        std::min(map.width * stagedBytes, kVectorBytes));
  });
  for (auto [item, vector] : llvm::zip_equal(items, vectors))
    item.run.store(emitter, problem,
                   finishesEarly
                       ? Values{vector}
                       : emitEpilogue(emitter, problem, vector, item.extras));
}

void Epilogue::store(ArrayRef<Values> sums) const {
  // Along rows, more blocks make longer runs, and so fewer partial sectors.
  int64_t blocks =
      map.alongRows ? getPowerOfTwoFactor(plan.blocks, kMostStagedBlocks) : 1;
  int64_t columns = plan.schedule.g * plan.schedule.k;
  int64_t most = kChunkBytes / stagedBytes / blocks;
  for (int64_t block = 0; block < plan.blocks; block += blocks) {
    for (int64_t first = 0; first < columns; first += most) {
      Chunk chunk{block, blocks, first, std::min(most, columns - first), 0};
      // An odd number of 16-byte units puts neighbouring lines in other banks.
      int64_t line = map.alongRows ? blocks * kBlockRows : chunk.columns;
      chunk.pitch = (line * stagedBytes / kVectorBytes | 1) * kVectorBytes;
      storeChunk(chunk, sums);
    }
  }
}
