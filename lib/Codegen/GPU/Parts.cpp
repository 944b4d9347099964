// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Shares a reduction among threads, and combines their parts in a fixed order.

#include "Parts.h"
#include "Access.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"

using namespace mlir;
using namespace mlir::convnd;
using namespace mlir::convnd::gpugen;

/// A thread has this many loads of parts in flight.
static constexpr int64_t kBatch = 16;

bool Parts::allowsTeams() const {
  // Each output has a slot for each thread, and all share one for each lane.
  SmallVector<Type> types = combiner.getTypes();
  int64_t slots = Sharing::kThreads * (int64_t(types.size()) + 8);
  return slots * int64_t(sizeof(float)) <= emitter.target.sharedBytes &&
         llvm::all_of(types, llvm::IsaPred<Float32Type>);
}

Values gpugen::addAsTree(Emitter &emitter, const Combiner &combiner,
                         MutableArrayRef<Values> tuples) {
  for (size_t half = tuples.size() / 2; half > 0; half /= 2)
    for (size_t i = 0; i < half; ++i)
      tuples[i] = combiner.combine(emitter, tuples[i], tuples[i + half]);
  return tuples.front();
}

/// Combines `count` elements of each buffer.
Values Parts::add(ValueRange buffers, Idx first, Idx stride,
                  int64_t count) const {
  int64_t batch = std::min(count, kBatch);
  return emitter.loop(
      0, count, batch, combiner.getNeutral(emitter, 1),
      [&](Idx start, ValueRange carried) {
        SmallVector<Values> terms;
        for (int64_t i = 0; i < batch; ++i)
          terms.push_back(llvm::map_to_vector(buffers, [&](Value buffer) {
            return load(emitter, {buffer, first + (start + i) * stride, 0, 1});
          }));
        Values sums = addAsTree(emitter, combiner, terms);
        return count == batch ? sums : combiner.combine(emitter, carried, sums);
      });
}

static Value allocateShared(GPUEmitter &emitter, int64_t count) {
  auto type = MemRefType::get(
      count, emitter.getF32Type(), AffineMap(),
      emitter.getAttr<gpu::AddressSpaceAttr>(gpu::AddressSpace::Workgroup));
  return cast<gpu::LaunchOp>(emitter.getBlock()->getParentOp())
      .addWorkgroupAttribution(type, emitter.getLoc());
}

/// Trades lanes for parts: with the block's vectors laid end to end, a thread
/// gets every `threads`-th element, all of which belong to one result.
Values Parts::foldLanes(ValueRange vectors, Idx thread, int64_t threads) const {
  int64_t width = cast<VectorType>(vectors.front().getType()).getNumElements();
  if (width == 1)
    return vectors;
  Value lanes = allocateShared(emitter, threads * width);
  SmallVector<Values> terms(width);
  for (auto [output, vector] : llvm::enumerate(vectors)) {
    if (output)
      gpu::BarrierOp::create(emitter);
    store(emitter, vector, {lanes, thread * width, 1, width});
    gpu::BarrierOp::create(emitter);
    for (auto [i, term] : llvm::enumerate(terms))
      term.push_back(
          load(emitter, {lanes, thread + int64_t(i) * threads, 0, 1}));
  }
  return addAsTree(emitter, combiner, terms);
}

void Parts::emitInTeams(StringRef label, Idx results, int64_t width,
                        Sharing sharing, SumFn sum, TakeFn take) const {
  int64_t threads = sharing.threads;
  Idx vectors = results / width;
  Idx groups = ceilDiv(vectors, threads / sharing.team);
  auto body = [&](Idx block, Idx thread) {
    Idx group = takeDigit(block, groups);
    // The thread's place in a team of this size, and which vector it has.
    auto locate = [&](int64_t team) {
      int64_t teams = threads / team;
      return sharing.isAlongRows
                 ? std::pair(thread % team, group * teams + thread / team)
                 : std::pair(thread / teams, group * teams + thread % teams);
    };
    auto [part, vector] = locate(sharing.team);
    // Teams past the last vector repeat it, since all must reach the barriers.
    vector = minOf(vector, vectors - 1).assume(0, vectors.getMax() - 1);
    emitter.awaitPreviousLaunch();
    Values sums =
        foldLanes(sum(vector, block * sharing.team + part), thread, threads);

    int64_t team = sharing.team / width;
    Idx member, result;
    std::tie(member, result) = locate(team);
    int64_t stride = sharing.isAlongRows ? 1 : threads / team;
    Values slots = llvm::map_to_vector(
        sums, [&](Value) { return allocateShared(emitter, threads); });
    auto share = [&](ValueRange values) {
      for (auto [buffer, value] : llvm::zip_equal(slots, values))
        store(emitter, value, {buffer, thread, 0, 1});
    };
    share(sums);
    gpu::BarrierOp::create(emitter);
    int64_t left = std::min(team, kBatch);
    if (left < team) {
      emitter.when(member < left, [&] {
        share(add(slots, thread, stride * left, team / left));
      });
      gpu::BarrierOp::create(emitter);
    }
    emitter.when(member < 1 && result < results, [&] {
      take(result.assume(0, results.getMax() - 1), block,
           add(slots, thread, stride, left));
    });
  };
  GPUEmitter::Grid grid{groups * sharing.blocks, threads};
  // With a multiprocessor to itself, a block can have all its loads in flight.
  if (grid.blocks.getMax() <= emitter.target.multiprocessors)
    grid.residentBlocks = 1;
  emitter.launch(label, grid, body);
}

void Parts::reduce(StringRef label, Idx results, int64_t width, Sharing sharing,
                   SumFn sum, TakeFn take) const {
  if (sharing.team > 1)
    return emitInTeams(label, results, width, sharing, sum, take);
  Idx vectors = results / width;
  emitter.forEach(label, vectors * sharing.blocks, [&](Idx thread) {
    Idx first =
        takeDigit(thread, sharing.isAlongRows ? sharing.blocks : vectors);
    Idx part = sharing.isAlongRows ? first : thread;
    Idx vector = sharing.isAlongRows ? thread : first;
    take(vector * width, part, sum(vector, part));
  });
}
