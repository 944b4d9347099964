// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Kernels for the ops around a convolution.
//
// A thread takes a short vector of the parallel loops and runs the reduction
// loops. Contiguous rows are shared by teams of threads within a block. Any
// other long reduction with few results is split among threads, whose parts
// further kernels combine. Either way the order is fixed.

#include "LinalgToGPU.h"
#include "GenericNest.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

#include <cmath>

using namespace mlir;
using namespace mlir::convnd;
using namespace mlir::convnd::gpugen;

/// One thread combines at most this many parts.
static constexpr int64_t kMostParts = 128;
static constexpr int64_t kThreads = 256;

namespace {
class GenericKernels : GenericNest {
public:
  GenericKernels(GPUEmitter &emitter, linalg::GenericOp op);
  void emit() { inTeams ? emitTeams() : parts > 1 ? emitSplit() : emitWhole(); }

private:
  void chooseParts();
  SmallVector<Idx> countVectors(ArrayRef<unsigned> loops, Lanes lanes) const;
  SmallVector<Idx> place(ArrayRef<Idx> point, ArrayRef<unsigned> loops,
                         ArrayRef<Idx> digits, Lanes lanes) const;
  Values getNeutral(int64_t width);
  Values combine(ValueRange a, ValueRange b);
  Values sumPart(ArrayRef<Idx> point, Idx part);
  Values sumPartials(ValueRange partials, Idx first, Idx stride, int64_t count);
  Values allocatePartials(Idx count);
  void emitPoint(ArrayRef<Idx> point, Lanes lanes);
  void emitWhole();
  void emitTeams();
  void emitSplit();

  /// Vectors run along a parallel loop or along a reduction loop, not both.
  Lanes across, along;
  int64_t parts = 1;
  bool inTeams = false;
};
} // namespace

GenericKernels::GenericKernels(GPUEmitter &emitter, linalg::GenericOp op)
    : GenericNest(emitter, op) {
  if (combiners.empty() || reduction.empty()) {
    across = chooseLanes(parallel);
    return;
  }
  if (getMainOperand().getStride(reduction.back()).value_or(0).is(1))
    along = chooseLanes(reduction);
  if (along.width == 1)
    across = chooseLanes(parallel);
  chooseParts();
  if (parts > 1 && across.width > 1)
    across.width = getPowerOfTwoFactor(extents[across.loop], across.width);
}

void GenericKernels::chooseParts() {
  constexpr int64_t guess = 256;
  auto count = [&](ArrayRef<unsigned> loops, Lanes lanes) {
    double total = 1;
    for (unsigned loop : loops)
      total *= double(extents[loop].getOr(guess));
    return std::max(total / double(lanes.width), 1.0);
  };
  double results = count(parallel, across), steps = count(reduction, along);
  // Idle threads cost little if a dynamic sum turns out to be short.
  if (llvm::all_of(parallel,
                   [&](unsigned l) { return extents[l].isConstant(); }) &&
      llvm::any_of(reduction,
                   [&](unsigned l) { return !extents[l].isConstant(); }))
    steps = std::max(steps, double(1 << 22) / results);
  double spare = 2048 * double(emitter.target.multiprocessors) / results;
  double wanted = std::min(spare, std::max(std::sqrt(steps), steps / 32));
  // A team needs no second kernel, and reads whole sectors of its row.
  inTeams =
      across.width == 1 && steps >= 8 && wanted < 2 * kThreads &&
      getMainOperand().getStride(reduction.back()).value_or(0).is(1) &&
      int64_t(combiners.size()) * kThreads * 4 <= emitter.target.sharedBytes &&
      llvm::all_of(
          combiners,
          [](Operation *combiner) {
            return combiner->getResult(0).getType().isF32();
          });
  if (inTeams)
    wanted = std::clamp<double>(std::min(spare, steps / 2), 4, kThreads);
  if (inTeams || wanted >= 8)
    parts = int64_t(llvm::bit_floor(uint64_t(wanted)));
}

/// How many whole vectors each of `loops` holds.
SmallVector<Idx> GenericKernels::countVectors(ArrayRef<unsigned> loops,
                                              Lanes lanes) const {
  SmallVector<Idx> counts = getExtents(loops);
  if (!loops.empty())
    counts.back() = counts.back() / lanes.width;
  return counts;
}

/// `point`, moved to the vector that `digits` count along `loops`.
SmallVector<Idx> GenericKernels::place(ArrayRef<Idx> point,
                                       ArrayRef<unsigned> loops,
                                       ArrayRef<Idx> digits,
                                       Lanes lanes) const {
  SmallVector<Idx> moved(point);
  moved.resize(extents.size());
  for (auto [loop, digit] : llvm::zip_equal(loops, digits))
    moved[loop] = loop == loops.back() ? digit * lanes.width : digit;
  return moved;
}

Values GenericKernels::getNeutral(int64_t width) {
  return llvm::map_to_vector(combiners, [&](Operation *combiner) {
    Value neutral =
        arith::ConstantOp::create(emitter, *arith::getNeutralElement(combiner));
    return pack(emitter, Values(width, neutral));
  });
}

Values GenericKernels::combine(ValueRange a, ValueRange b) {
  Values results;
  for (auto [combiner, left, right] : llvm::zip_equal(combiners, a, b))
    results.push_back(
        clone(emitter, combiner, left.getType(), ValueRange{left, right})
            ->getResult(0));
  return results;
}

/// Reduces every `parts`-th vector of steps, from `part` on.
Values GenericKernels::sumPart(ArrayRef<Idx> point, Idx part) {
  SmallVector<Idx> counts = countVectors(reduction, along);
  Lanes lanes = along.width > 1 ? along : across;
  Values sums =
      emitter.loop(part, product(counts), parts, getNeutral(lanes.width),
                   [&](Idx step, ValueRange carried) {
                     return emitBody(place(point, reduction,
                                           delinearize(step, counts), along),
                                     lanes, carried);
                   });
  if (along.width == 1)
    return sums;

  Values total;
  for (int64_t lane = 0; lane < along.width; ++lane) {
    Values terms = llvm::map_to_vector(sums, [&](Value sum) {
      return pack(emitter, getLane(emitter, sum, lane));
    });
    total = lane ? combine(total, terms) : terms;
  }
  if (extents[along.loop].isMultipleOf(along.width))
    return total;
  return emitter.loop(counts.back() * along.width + part, extents[along.loop],
                      parts, total, [&](Idx step, ValueRange carried) {
                        return emitBody(place(point, along.loop, step, {}), {},
                                        carried);
                      });
}

void GenericKernels::emitPoint(ArrayRef<Idx> point, Lanes lanes) {
  Values old = readOutputs(point, lanes);
  if (along.width > 1)
    return writeOutputs(point, lanes, combine(old, sumPart(point, 0)));
  writeOutputs(point, lanes,
               emitter.loopNest(getExtents(reduction), old,
                                [&](ArrayRef<Idx> steps, ValueRange carried) {
                                  return emitBody(
                                      place(point, reduction, steps, {}), lanes,
                                      carried);
                                }));
}

void GenericKernels::emitWhole() {
  SmallVector<Idx> counts = countVectors(parallel, across);
  Idx vectors = product(counts), tail = 0;
  if (across.width > 1 && !extents[across.loop].isMultipleOf(across.width))
    tail = extents[across.loop] % across.width;
  // Each element past the last whole vector has a thread of its own.
  emitter.forEach(reduction.empty() ? "map" : "reduce", vectors + tail,
                  [&](Idx thread) {
                    emitter.when(
                        tail.is(0) ? Cond(true) : thread < vectors,
                        [&] {
                          emitPoint(place({}, parallel,
                                          delinearize(thread, counts), across),
                                    across);
                        },
                        [&] {
                          Idx index = thread + vectors * (across.width - 1);
                          emitPoint(place({}, across.loop, index, {}), {});
                        });
                  });
}

Values GenericKernels::allocatePartials(Idx count) {
  return llvm::map_to_vector(combiners, [&](Operation *combiner) {
    return allocateFlat(emitter, combiner->getResult(0).getType(), count);
  });
}

/// Loads in batches, so that their latencies overlap.
Values GenericKernels::sumPartials(ValueRange partials, Idx first, Idx stride,
                                   int64_t count) {
  int64_t batch = std::min<int64_t>(count, 16);
  return emitter.loop(
      0, count, batch, getNeutral(1), [&](Idx start, ValueRange carried) {
        SmallVector<Values> terms;
        for (int64_t i = 0; i < batch; ++i)
          terms.push_back(llvm::map_to_vector(partials, [&](Value buffer) {
            return load(emitter, {buffer, first + (start + i) * stride, 0, 1});
          }));
        Values sums = carried;
        for (const Values &term : terms)
          sums = combine(sums, term);
        return sums;
      });
}

void GenericKernels::emitTeams() {
  Idx results = product(getExtents(parallel));
  int64_t teams = kThreads / parts;
  auto body = [&](Idx block, Idx thread) {
    auto launch = cast<gpu::LaunchOp>(emitter.getBlock()->getParentOp());
    auto type = MemRefType::get(
        kThreads, emitter.getF32Type(), AffineMap(),
        emitter.getAttr<gpu::AddressSpaceAttr>(gpu::AddressSpace::Workgroup));
    Values slots = llvm::map_to_vector(combiners, [&](Operation *) -> Value {
      return launch.addWorkgroupAttribution(type, emitter.getLoc());
    });
    auto share = [&](ValueRange sums) {
      for (auto [buffer, sum] : llvm::zip_equal(slots, sums))
        store(emitter, sum, {buffer, thread, 0, 1});
    };
    // Teams past the last row repeat it, since all must reach the barriers.
    Idx part = thread % parts, row = block * teams + thread / parts;
    SmallVector<Idx> point = place(
        {}, parallel,
        delinearize(minOf(row, results - 1).assume(0, results.getMax() - 1),
                    getExtents(parallel)),
        {});
    emitter.awaitPreviousLaunch();
    share(sumPart(point, part));
    gpu::BarrierOp::create(emitter);
    int64_t left = std::min<int64_t>(parts, 16);
    if (left < parts) {
      emitter.when(part < left, [&] {
        share(sumPartials(slots, thread, left, parts / left));
      });
      gpu::BarrierOp::create(emitter);
    }
    emitter.when(part < 1 && row < results, [&] {
      Values old = readOutputs(point, {});
      writeOutputs(point, {},
                   combine(old, sumPartials(slots, thread, 1, left)));
    });
  };
  emitter.launch("reduce", {ceilDiv(results, teams), kThreads}, body);
}

void GenericKernels::emitSplit() {
  SmallVector<Idx> counts = countVectors(parallel, across);
  Idx results = product(getExtents(parallel));
  Values partials = allocatePartials(results * parts);
  auto release = [&] {
    for (Value buffer : partials)
      View{buffer, {}, {}}.release(emitter);
  };

  // Neighbouring threads read neighbouring elements.
  bool partsFirst =
      parallel.empty() ||
      getMainOperand().getStride(reduction.back()).value_or(0).is(1);
  Idx row = partsFirst ? 1 : counts.back();
  emitter.forEach("reduce", product(counts) * parts, [&](Idx thread) {
    Idx column = takeDigit(thread, row), part = takeDigit(thread, parts);
    Idx index = thread * row + column;
    Values sums =
        sumPart(place({}, parallel, delinearize(index, counts), across), part);
    for (auto [buffer, sum] : llvm::zip_equal(partials, sums))
      store(emitter, sum,
            {buffer, part * results + index * across.width, 1, across.width});
  });

  int64_t left = parts;
  while (left > kMostParts) {
    int64_t count = std::min(left / 8, kMostParts / 2);
    left /= count;
    Idx size = results * left;
    Values fewer = allocatePartials(size);
    emitter.forEach("combine", size, [&](Idx index) {
      for (auto [buffer, sum] :
           llvm::zip_equal(fewer, sumPartials(partials, index, size, count)))
        store(emitter, sum, {buffer, index, 0, 1});
    });
    release();
    partials = fewer;
  }
  emitter.forEach("combine", results, [&](Idx index) {
    SmallVector<Idx> point =
        place({}, parallel, delinearize(index, getExtents(parallel)), {});
    Values old = readOutputs(point, {});
    writeOutputs(point, {},
                 combine(old, sumPartials(partials, index, results, left)));
  });
  release();
}

LogicalResult gpugen::lowerGeneric(GPUEmitter &emitter, linalg::GenericOp op) {
  if (!llvm::all_of(op->getOperandTypes(), llvm::IsaPred<MemRefType>))
    return op.emitOpError("needs memref operands to become a GPU kernel");
  for (OpOperand &output : op.getDpsInitsMutable())
    for (auto [loop, type] : llvm::enumerate(op.getIteratorTypesArray()))
      if (type == utils::IteratorType::reduction &&
          op.getMatchingIndexingMap(&output).isFunctionOfDim(loop))
        return op.emitOpError("writes along its reduction loop ")
               << loop << ", which a GPU kernel cannot do";
  if (op.getNumDpsInits() > 0)
    GenericKernels(emitter, op).emit();
  return success();
}
