// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Takes a consumer's sums from the tensor cores' layout to the output's.

#include "Epilogue.h"
#include "ConvNd/Codegen/Common/Elements.h"
#include "Mma.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mlir::convnd;
using namespace mlir::convnd::gpugen;

/// The most vectors that a thread stores together.
static constexpr int64_t kBatch = 8;

Epilogue::Epilogue(Emitter &emitter, const WgmmaPlan &plan,
                   const OutputMap &map, Idx consumer, Idx thread)
    : emitter(emitter), plan(plan), map(map),
      cut(map.problem,
          [&](const View &extra) { return !map.dependsOnRow(extra); }),
      consumer(consumer), thread(thread),
      stagedType(cut.type.getIntOrFloatBitWidth() == 8 ? emitter.getI16Type()
                                                       : cut.type),
      stagedBytes(stagedType.getIntOrFloatBitWidth() / 8),
      spareRegisters(plan.spareRegisters) {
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
      chunks.push_back(chunk);
    }
  }
  // A thread keeps the combiners' totals of one chunk's columns at a time.
  if (map.problem.combiner) {
    llvm::stable_sort(chunks, [](const Chunk &a, const Chunk &b) {
      return a.firstColumn < b.firstColumn;
    });
    spareRegisters -= int64_t(map.problem.combined.size()) * map.width;
  }
  for (const View &extra : cut.late.extras)
    if (isByColumn(extra))
      spareRegisters -= map.width * extra.getElementBytes() / 4;
}

int64_t Epilogue::countWorkingRegisters(const Problem &problem) {
  // A thread stores 4 vectors of 8 elements, which frees as many sums.
  constexpr int64_t vectors = 4, width = 8, place = 2;
  int64_t words =
      vectors * (place - width) + int64_t(problem.combined.size()) * width;
  for (const View &extra : problem.extras)
    if (isAsLargeAsOutput(problem, extra))
      words += vectors * width * extra.getElementBytes() / 4;
    else
      words += extra.strides[Role::k()].is(0)
                   ? vectors
                   : width * extra.getElementBytes() / 4;
  return words;
}

/// A chunk for each consumer.
tile::SharedType Epilogue::getStagingType(const Chunk &chunk) const {
  return MatrixStorage{stagedType,
                       {chunk.blocks * kBlockRows, chunk.columns},
                       map.alongRows,
                       chunk.pitch}
      .getType(plan.consumers, plan.stagingBytes, plan.stagingOffset);
}

void Epilogue::synchronize() const {
  tile::SyncWarpgroupOp::create(emitter, asI32(emitter, consumer));
}

/// Whether a thread's vectors mostly have the same elements of a late extra.
/// Those are loaded once, and only when they are needed.
bool Epilogue::isByColumn(const View &extra) const {
  return !map.alongRows && map.role == Role::k() && !map.dependsOnRow(extra);
}

void Epilogue::loadByColumn(const Chunk &chunk,
                            MutableArrayRef<Item> items) const {
  for (Item &item : items)
    for (auto [extra, value] : llvm::zip_equal(cut.late.extras, item.extras))
      if (!value)
        value = map.locateColumns(item.column + chunk.firstColumn, map.width)
                    .loadExtra(emitter, cut.late, extra);
}

/// Each extra's elements for the thread's two columns of a strip.
Values Epilogue::loadColumnPairs(int64_t strip) const {
  Idx own = thread % 4 * 2;
  if (!map.alongRows && map.role == Role::k() && map.width > 1)
    return map.locateColumns(own + strip, 2).loadExtras(emitter, cut.early);
  Values pairs = map.locateColumn(own, strip).loadExtras(emitter, cut.early);
  for (auto [pair, next] : llvm::zip_equal(
           pairs,
           map.locateColumn(own, strip + 1).loadExtras(emitter, cut.early)))
    pair =
        pack(emitter, {getLane(emitter, pair, 0), getLane(emitter, next, 0)});
  return pairs;
}

/// What is staged for a thread's sums of one block of a chunk.
Values Epilogue::runEarlyPart(const Chunk &chunk, ValueRange sums) const {
  Values staged;
  for (size_t first = 0; first < sums.size(); first += 2) {
    Value pair =
        emitEpilogue(emitter, cut.early, pack(emitter, sums.slice(first, 2)),
                     chunk.strips[first / kStripSums])
            .front();
    if (stagedType != cut.type)
      pair = arith::ExtUIOp::create(
          emitter, VectorType::get(2, stagedType),
          reinterpretBytes(emitter, pair, emitter.getI8Type()));
    staged.append({getLane(emitter, pair, 0), getLane(emitter, pair, 1)});
  }
  return staged;
}

/// The vector of a chunk whose number is `first` more than the thread's. They
/// are numbered so that neighbours are neighbours in the output.
Epilogue::Item Epilogue::getItem(const Chunk &chunk, Idx first) const {
  Idx own = thread;
  auto take = [&](int64_t extent) {
    // The digits of `thread` and of `first` are taken separately, so that the
    // former are computed once and the latter fold to constants.
    own += takeDigit(first, extent);
    return takeDigit(own, extent);
  };
  int64_t rows = chunk.blocks * kBlockRows;
  Idx row, column;
  if (map.alongRows) {
    // The blocks of a box may lie side by side, each 8 pixels wide.
    int64_t run = plan.input->getRun(1);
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
    int64_t sector = kSectorBytes / map.problem.output.getElementBytes();
    Idx start = map.problem.output.offsetOf(
        map.locate(top, column + chunk.firstColumn).start);
    row = (row + sector - start % sector) % rows;
  }
  OutputRun run = map.locate(top + row, column + chunk.firstColumn);
  run.isInside = run.isInside && exists;
  return {run, row, column,
          llvm::map_to_vector(cut.late.extras, [&](const View &extra) {
            return isByColumn(extra) ? Value()
                                     : run.loadExtra(emitter, cut.late, extra);
          })};
}

int64_t Epilogue::countItems(const Chunk &chunk) const {
  return llvm::divideCeilSigned(chunk.blocks * kBlockRows * chunk.columns,
                                map.width * kWarpgroupThreads);
}

SmallVector<Epilogue::Item, 0> Epilogue::getBatch(const Chunk &chunk,
                                                  Idx first) const {
  SmallVector<Item, 0> items;
  for (int64_t item = 0; item < std::min(countItems(chunk), kBatch); ++item)
    items.push_back(getItem(chunk, (first + item) * kWarpgroupThreads));
  return items;
}

/// What a thread holds from a chunk's loads until its stores.
int64_t Epilogue::countRegisters(const Chunk &chunk) const {
  auto countWords = [](const View &extra, int64_t elements) {
    return llvm::divideCeilSigned(elements * extra.getElementBytes(), 4);
  };
  constexpr int64_t place = 2;
  int64_t forStrip = 0, forItem = place;
  for (const View &extra : cut.early.extras)
    forStrip += countWords(extra, 2);
  for (const View &extra : cut.late.extras)
    if (!isByColumn(extra))
      forItem +=
          countWords(extra, extra.strides[map.role].is(0) ? 1 : map.width);
  return chunk.columns / kStripColumns * forStrip +
         std::min(countItems(chunk), kBatch) * forItem;
}

void Epilogue::loadStrips(Chunk &chunk) const {
  for (auto column = int64_t(chunk.strips.size()) * kStripColumns;
       column < chunk.columns; column += kStripColumns)
    chunk.strips.push_back(loadColumnPairs(chunk.firstColumn + column));
}

void Epilogue::loadNextChunk() {
  Chunk &chunk = chunks[numLoaded++];
  spareRegisters -= countRegisters(chunk);
  loadStrips(chunk);
  if (countItems(chunk) <= kBatch)
    chunk.items = getBatch(chunk, 0);
}

void Epilogue::prefetch() {
  while (!map.problem.extras.empty() && numLoaded < chunks.size() &&
         countRegisters(chunks[numLoaded]) <= spareRegisters)
    loadNextChunk();
}

void Epilogue::stage(const SharedTile &staging, const Chunk &chunk,
                     ArrayRef<Values> sums) const {
  for (int64_t block = 0; block < chunk.blocks; ++block) {
    ValueRange part = ValueRange(sums[chunk.firstBlock + block])
                          .slice(chunk.firstColumn / 2, chunk.columns / 2);
    Value fragment = tile::FromElementsOp::create(
        emitter, getBlockType(chunk.columns, stagedType),
        runEarlyPart(chunk, part));
    staging.storeFragment(fragment, {consumer, block * kBlockRows, 0});
  }
}

void Epilogue::storeBatch(const SharedTile &staging, ArrayRef<Item> items,
                          Combine *combine) const {
  auto bytes = VectorType::get(map.width, emitter.getI8Type());
  Values vectors = llvm::map_to_vector(items, [&](const Item &item) {
    return staging.read({consumer, item.row, item.column}, map.width);
  });
  OutputWriter writer(emitter, cut.late);
  for (auto [item, vector] : llvm::zip_equal(items, vectors)) {
    if (stagedType != cut.type)
      vector = reinterpretBytes(
          emitter, arith::TruncIOp::create(emitter, bytes, vector), cut.type);
    Values terms = writer.add(item.run, vector, item.extras);
    writer.flush();
    if (combine)
      combine->add(terms, item.run.isInside);
  }
}

void Epilogue::store(ArrayRef<Values> sums) {
  std::optional<Combine> combine;
  if (map.problem.combiner)
    combine.emplace(emitter, plan, map, consumer, thread);
  for (auto [number, chunk] : llvm::enumerate(chunks)) {
    if (number == numLoaded && cut.late.extras.empty())
      loadNextChunk();
    loadStrips(chunk);
    SharedTile staging(emitter, getStagingType(chunk));
    synchronize();
    stage(staging, chunk, sums);
    // The staged sums make room for the extras of this chunk and later ones.
    spareRegisters += chunk.blocks * chunk.columns / 2;
    if (number == numLoaded)
      loadNextChunk();
    loadByColumn(chunk, chunk.items);
    prefetch();
    synchronize();
    // Unrolled, the places of many narrow vectors would be hoisted and spilled.
    if (chunk.items.empty())
      emitter.loop(0, countItems(chunk), kBatch,
                   [&, &staged = chunk](Idx first) {
                     SmallVector<Item, 0> items = getBatch(staged, first);
                     loadByColumn(staged, items);
                     storeBatch(staging, items);
                   });
    else
      storeBatch(staging, chunk.items, combine ? &*combine : nullptr);
    if (combine && chunk.firstBlock + chunk.blocks == plan.blocks)
      combine->flush(chunk.firstColumn, chunk.columns);
    spareRegisters += countRegisters(chunk);
  }
}
