// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Takes a consumer's sums from the tensor cores' layout to the output's.

#include "Epilogue.h"
#include "ConvNd/Codegen/Elements.h"
#include "ConvNd/Codegen/Simplify.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace mlir;
using namespace mlir::convnd;
using namespace mlir::convnd::gpugen;

/// A thread holds 4 sums of each strip of 8 columns, and a warp 16 rows.
static constexpr int64_t kStripColumns = 8, kStripSums = 4, kWarpRows = 16;

Epilogue::Epilogue(Emitter &emitter, const Plan &plan,
                   const SharedMemory &shared, const Tiles &tiles,
                   const Tile &tile, Idx consumer, Idx thread)
    : emitter(emitter), plan(plan), shared(shared), tile(tile),
      problem(tile.problem), consumer(consumer), thread(thread),
      rowRoles{Role::n()}, rowExtents(tiles.pixels) {
  for (unsigned axis = 0; axis < problem.getNumAxes(); ++axis)
    rowRoles.push_back(Role::axis(axis));
  finishesEarly = problem.output.getElementBytes() == 2 &&
                  llvm::all_of(problem.extras, [&](const View &extra) {
                    return llvm::all_of(rowRoles, [&](Role role) {
                      return extra.strides[role].is(0);
                    });
                  });
  stagedType =
      finishesEarly ? problem.output.getElementType() : problem.sumType;
  if (!plan.box)
    mergeRowRoles();
  chooseVectors();
}

/// Consecutive pixels that are stored consecutively need no division, and a
/// vector may span them.
void Epilogue::mergeRowRoles() {
  SmallVector<View *> views = problem.getOutputViews();
  for (size_t inner = rowRoles.size() - 1; inner > 0; --inner) {
    Role role = rowRoles[inner], outer = rowRoles[inner - 1];
    Idx &extent = problem.axes[role.getAxis()].output;
    if (!extent.isConstant() || !rowExtents[inner].is(extent.getMin()) ||
        !llvm::all_of(views, [&](const View *view) {
          return isNested(view->strides[outer], view->strides[role], extent);
        }))
      continue;
    extent *= problem.getOutputExtent(outer);
    rowExtents[inner] *= rowExtents[inner - 1];
    for (View *view : views)
      view->strides[outer] = 0;
    rowRoles.erase(rowRoles.begin() + inner - 1);
    rowExtents.erase(rowExtents.begin() + inner - 1);
  }
}

void Epilogue::chooseVectors() {
  Role contiguous = getContiguousRole(problem);
  isTransposed = contiguous != Role::k() && contiguous != Role::g();
  Role role = isTransposed ? rowRoles.back() : Role::k();
  width =
      std::min(kStripColumns, getVectorWidth(problem.output, role,
                                             problem.getOutputExtent(role)));
  if (isTransposed)
    width = getPowerOfTwoFactor(rowExtents.back(), width);
}

void Epilogue::placeRow(OutputRun &run, Idx row) const {
  SmallVector<Idx> place;
  if (plan.box) {
    place = plan.box->locate(row);
    for (auto [index, start] : llvm::zip_equal(place, tile.corner))
      index += start;
  } else {
    Idx pixel = tile.firstPixel + row;
    run.isInside = run.isInside && pixel < product(rowExtents);
    place = delinearize(pixel, rowExtents);
  }
  for (auto [role, index, extent] :
       llvm::zip_equal(rowRoles, place, rowExtents)) {
    run.start[role] = index;
    // A pixel's digits are in range, unless this phase is a shorter one.
    Idx own = problem.getOutputExtent(role);
    if (plan.box || !extent.isConstant() || !own.is(extent.getMin()))
      run.isInside = run.isInside && index < own;
  }
}

void Epilogue::placeColumn(OutputRun &run, Idx column) const {
  Idx &g = run.start[Role::g()], &k = run.start[Role::k()];
  k = tile.firstColumn + takeDigit(column, plan.schedule.k);
  g = tile.firstGroup + (plan.schedule.g > 1 ? column : 0);
  run.isInside = run.isInside && g < problem.g && k < problem.k;
}

Idx Epilogue::getOffset(const Chunk &chunk, Idx row, Idx column) const {
  if (isTransposed)
    std::swap(row, column);
  return consumer * plan.stagingBytes + plan.stagingOffset + row * chunk.pitch +
         column * (stagedType.getIntOrFloatBitWidth() / 8);
}

void Epilogue::synchronize() const {
  NVVM::BarrierOp::create(emitter, Type(), asI32(emitter, consumer + 1),
                          asI32(emitter, kWarpgroupThreads), nullptr, Value());
}

/// Runs the epilogue and stages its 16-bit results, 8x8 matrices at a time.
void Epilogue::stageResults(const Chunk &chunk, ValueRange sums) const {
  Idx lane = thread % 32, warp = thread / 32;
  Values words;
  for (int64_t column = 0; column < chunk.columns; column += kStripColumns) {
    OutputRun run{{}, Role::k(), problem.k.isMultipleOf(2) ? 2 : 1, true};
    SmallVector<Values> pairs(problem.extras.size());
    for (int64_t i = 0; i < 2; i += run.count) {
      run.isInside = true;
      placeColumn(run, lane % 4 * 2 + (chunk.first + column + i));
      for (auto [pair, extra] :
           llvm::zip(pairs, run.loadExtras(emitter, problem)))
        for (int64_t j = 0; j < run.count; ++j)
          pair.push_back(getLane(emitter, extra, j));
    }
    Values extras = llvm::map_to_vector(
        pairs, [&](const Values &pair) { return pack(emitter, pair); });
    for (int64_t first : {0, 2}) {
      Value pair = pack(emitter, sums.slice(column / 2 + first, 2));
      words.push_back(LLVM::BitcastOp::create(
          emitter, emitter.getI32Type(),
          emitEpilogue(emitter, problem, pair, extras)));
    }
  }

  // Each lane names one line of one matrix: two halves of two strips.
  Idx line = lane % 8, top = warp * kWarpRows + lane / 8 % 2 * 8;
  Idx left = lane / 16 * kStripColumns;
  Idx start = isTransposed ? getOffset(chunk, top, left + line)
                           : getOffset(chunk, top + line, left);
  int64_t stripBytes = kStripColumns * (isTransposed ? chunk.pitch : 2);
  for (size_t first = 0; first < words.size(); first += 4)
    NVVM::StMatrixOp::create(
        emitter, shared.getPointer(start + int64_t(first / 2) * stripBytes),
        ArrayRef(words).drop_front(first).take_front(4),
        isTransposed ? NVVM::MMALayout::col : NVVM::MMALayout::row,
        NVVM::LdStMatrixShapeAttr::get(emitter.getContext(), 8, 8),
        NVVM::LdStMatrixEltType::B16);
}

void Epilogue::stageSums(const Chunk &chunk, ValueRange sums) const {
  Idx lane = thread % 32;
  Idx start =
      getOffset(chunk, thread / 32 * kWarpRows + lane / 4, lane % 4 * 2);
  auto [rowBytes, columnBytes] = isTransposed
                                     ? std::pair(int64_t(4), chunk.pitch)
                                     : std::pair(chunk.pitch, int64_t(4));
  int64_t count = isTransposed ? 1 : 2;
  for (int64_t i = 0; i < int64_t(sums.size()); i += count) {
    int64_t row = i / 2 % 2 * 8,
            column = i / kStripSums * kStripColumns + i % 2;
    LLVM::StoreOp::create(
        emitter, pack(emitter, sums.slice(i, count)),
        shared.getPointer(start + (row * rowBytes + column * columnBytes)),
        4 * count);
  }
}

void Epilogue::storeChunk(int64_t block, const Chunk &chunk,
                          ValueRange sums) const {
  struct Item {
    OutputRun run;
    Idx offset;
    Values extras;
  };
  // Neighbouring threads take neighbouring vectors of a line.
  int64_t lines = isTransposed ? chunk.columns : kBlockRows;
  int64_t perLine = (isTransposed ? kBlockRows : chunk.columns) / width;
  SmallVector<Item, 0> items;
  for (int64_t first = 0; first < lines * perLine; first += kWarpgroupThreads) {
    Idx row = (thread + first % perLine) / perLine + first / perLine;
    Idx column = (thread + first % perLine) % perLine * width;
    OutputRun run{
        {}, isTransposed ? rowRoles.back() : Role::k(), width, row < lines};
    row = minOf(row, lines - 1);
    if (isTransposed)
      std::swap(row, column);
    placeRow(run, (consumer * plan.blocks + block) * kBlockRows + row);
    placeColumn(run, column + chunk.first);
    items.push_back(
        {run, getOffset(chunk, row, column),
         finishesEarly ? Values() : run.loadExtras(emitter, problem)});
  }

  synchronize();
  finishesEarly ? stageResults(chunk, sums) : stageSums(chunk, sums);
  synchronize();

  auto type = VectorType::get(width, stagedType);
  int64_t bytes = width * stagedType.getIntOrFloatBitWidth() / 8;
  Values vectors = llvm::map_to_vector(items, [&](const Item &item) -> Value {
    return LLVM::LoadOp::create(emitter, type, shared.getPointer(item.offset),
                                std::min(bytes, kVectorBytes));
  });
  for (auto [item, vector] : llvm::zip_equal(items, vectors))
    item.run.store(emitter, problem,
                   finishesEarly
                       ? vector
                       : emitEpilogue(emitter, problem, vector, item.extras));
}

void Epilogue::store(int64_t block, ValueRange sums) const {
  int64_t bytes = stagedType.getIntOrFloatBitWidth() / 8;
  int64_t columns = plan.schedule.g * plan.schedule.k;
  for (int64_t first = 0; first < columns; first += kChunkBytes / bytes) {
    Chunk chunk{first, std::min(kChunkBytes / bytes, columns - first), 0};
    // An odd number of 16-byte units puts neighbouring lines in other banks.
    int64_t line = (isTransposed ? kBlockRows : chunk.columns) * bytes;
    chunk.pitch = (line / kVectorBytes | 1) * kVectorBytes;
    storeChunk(block, chunk, sums.slice(first / 2, chunk.columns / 2));
  }
}
