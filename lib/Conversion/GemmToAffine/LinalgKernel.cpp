// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// A threaded, vectorised kernel for one linalg op.

#include "BoxCopy.h"
#include "LinalgNest.h"
#include "Loops.h"

#include "ConvNd/Codegen/Elements.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mlir::convnd;
using namespace mlir::convnd::cpu;

/// Fewer iterations do not pay for waking other threads.
static constexpr int64_t kFewestThreaded = 32 << 10;

namespace {
class LinalgKernel : LinalgNest {
public:
  using LinalgNest::LinalgNest;
  void emit();

private:
  Value load(unsigned operand, Lanes lanes);
  Values emitBody(ValueRange sums, Lanes lanes);
  Values combine(ValueRange a, ValueRange b);
  Values getNeutral(int64_t lanes);
  Values reduceAcrossLanes(unsigned dim);
  Values reduce(ArrayRef<unsigned> dims, ValueRange sums, Lanes lanes);
  void emitPoint(Lanes lanes);
  void emitParallel(ArrayRef<unsigned> dims, ArrayRef<Idx> sizes, Lanes lanes);
  void emitTransposition(ArrayRef<Idx> sizes);
  void loadInvariants();

  /// The element of each input that has only one, else null.
  Values invariants;
};
} // namespace

Value LinalgKernel::load(unsigned operand, Lanes lanes) {
  if (operand < invariants.size() && invariants[operand])
    return invariants[operand];
  const Access &access = operands[operand];
  Idx offset = access.getOffset(position), stride = access.strides[laneDim];
  if (lanes.width == 1 || stride.is(0))
    return memref::LoadOp::create(emitter, access.buffer, offset.get(emitter));
  return loadLanes(emitter, access.buffer, offset, stride, lanes);
}

Values LinalgKernel::emitBody(ValueRange sums, Lanes lanes) {
  Values arguments;
  for (int64_t input = 0; input < op.getNumDpsInputs(); ++input)
    arguments.push_back(operands[input].buffer ? load(input, lanes) : nullptr);
  llvm::append_range(arguments, sums);
  Values results = body.emit(arguments, position, laneDim, lanes);
  if (lanes.width > 1)
    for (Value &result : results)
      result = broadcastLike(emitter, result,
                             VectorType::get(lanes.width, emitter.getI1Type()));
  return results;
}

Values LinalgKernel::combine(ValueRange a, ValueRange b) {
  Values results;
  for (auto [combiner, left, right] : llvm::zip_equal(combiners, a, b)) {
    Operation *copy = emitter.clone(*combiner);
    copy->setOperands({left, right});
    copy->getResult(0).setType(left.getType());
    results.push_back(copy->getResult(0));
  }
  return results;
}

Values LinalgKernel::getNeutral(int64_t lanes) {
  return llvm::map_to_vector(combiners, [&](Operation *combiner) {
    Value neutral =
        arith::ConstantOp::create(emitter, *arith::getNeutralElement(combiner));
    return lanes == 1
               ? neutral
               : broadcastLike(emitter, neutral,
                               VectorType::get(lanes, neutral.getType()));
  });
}

/// Each lane sums every `width`-th term, then halves are folded together.
Values LinalgKernel::reduceAcrossLanes(unsigned dim) {
  Values sums =
      forVectors(emitter, extents[dim], width, getNeutral(width),
                 [&](Idx start, Idx count, ValueRange carried) {
                   position[dim] = start;
                   Lanes lanes(width, count);
                   Values next = emitBody(carried, lanes);
                   if (!lanes.isFull())
                     for (auto [value, old] : llvm::zip_equal(next, carried))
                       value = arith::SelectOp::create(
                           emitter, lanes.getMask(emitter), value, old);
                   return next;
                 });
  position[dim] = 0;
  for (int64_t half = width / 2; half > 0; half /= 2) {
    auto takeHalf = [&](int64_t first) {
      return llvm::map_to_vector(sums, [&](Value sum) {
        return shuffle(emitter, sum, sum, half,
                       [&](int64_t lane) { return first + lane; });
      });
    };
    Values low = takeHalf(0);
    sums = combine(low, takeHalf(half));
  }
  for (Value &sum : sums)
    sum = vector::ExtractOp::create(emitter, sum, int64_t(0));
  return sums;
}

Values LinalgKernel::reduce(ArrayRef<unsigned> dims, ValueRange sums,
                            Lanes lanes) {
  if (dims.empty())
    return emitBody(sums, lanes);
  unsigned dim = dims.front();
  if (dim == laneDim && width > 1)
    return combine(sums, reduceAcrossLanes(dim));
  Values start = combiners.empty() ? Values(sums) : getNeutral(lanes.width);
  Values partial = forRange(emitter, 0, extents[dim], 1, start,
                            [&](Idx index, ValueRange carried) {
                              position[dim] = index;
                              return reduce(dims.drop_front(), carried, lanes);
                            });
  position[dim] = 0;
  return combiners.empty() ? partial : combine(sums, partial);
}

void LinalgKernel::emitPoint(Lanes lanes) {
  ArrayRef<Access> results =
      ArrayRef(operands).drop_front(op.getNumDpsInputs());
  Values sums;
  for (auto [index, old] : llvm::enumerate(op.getRegionOutputArgs())) {
    bool isRead = !old.use_empty() || !reductionDims.empty();
    sums.push_back(isRead ? load(op.getNumDpsInputs() + index, lanes)
                          : nullptr);
  }
  for (auto [value, access] :
       llvm::zip_equal(reduce(reductionDims, sums, lanes), results))
    storeLanes(emitter, value, access.buffer, access.getOffset(position),
               access.strides[laneDim], lanes);
}

void LinalgKernel::emitParallel(ArrayRef<unsigned> dims, ArrayRef<Idx> sizes,
                                Lanes lanes) {
  if (dims.empty())
    return emitPoint(lanes);
  unsigned dim = dims.front();
  Idx origin = position[dim];
  forVectors(emitter, sizes[dim], dim == laneDim ? width : 1, {},
             [&](Idx start, Idx count, ValueRange) {
               position[dim] = origin + start;
               emitParallel(dims.drop_front(), sizes,
                            dim == laneDim ? Lanes(width, count) : lanes);
               return Values();
             });
  position[dim] = origin;
}

void LinalgKernel::emitTransposition(ArrayRef<Idx> sizes) {
  SmallVector<Access> from;
  SmallVector<unsigned> read;
  Access to = operands.back();
  to.offset = to.getOffset(position);
  for (auto [index, access] : llvm::enumerate(operands)) {
    if (op.getBlock()->getArgument(index).use_empty())
      continue;
    from.push_back({access.buffer, access.getOffset(position), access.strides});
    read.push_back(index);
  }
  emitCopy(emitter, {parallelDims, to_vector(sizes)}, to, from, width,
           [&](ValueRange loaded) {
             Values arguments(operands.size());
             for (auto [index, value] : llvm::zip_equal(read, loaded))
               arguments[index] = value;
             return emitElementwise(emitter, *op.getBlock(), arguments).front();
           });
}

/// LLVM cannot move these loads past stores, nor so the work that needs only
/// them.
void LinalgKernel::loadInvariants() {
  for (const Access &access :
       ArrayRef(operands).take_front(op.getNumDpsInputs())) {
    bool isInvariant =
        access.buffer &&
        llvm::all_of(access.strides, [](Idx stride) { return stride.is(0); });
    invariants.push_back(isInvariant ? load(invariants.size(), 1) : nullptr);
  }
}

void LinalgKernel::emit() {
  SmallVector<int64_t> tile = chooseTile();
  emitKernel(emitter, reductionDims.empty() ? "map" : "reduce", [&] {
    SmallVector<Idx> counts;
    for (unsigned dim : parallelDims)
      counts.push_back(ceilDiv(extents[dim], tile[dim]));
    bool threaded = product(extents).getMax() >= kFewestThreaded;
    forTasks(emitter, counts, threaded, [&](ArrayRef<Idx> digits) {
      SmallVector<Idx> sizes = extents;
      for (auto [dim, digit] : llvm::zip_equal(parallelDims, digits)) {
        position[dim] = digit * tile[dim];
        sizes[dim] =
            minOf(extents[dim] - position[dim], tile[dim]).assume(1, tile[dim]);
      }
      if (transposedDim)
        return emitTransposition(sizes);
      loadInvariants();
      emitParallel(parallelDims, sizes, 1);
    });
  });
}

void cpu::emitLinalgKernel(Emitter &emitter, linalg::LinalgOp op,
                           const CPUTarget &target) {
  LinalgKernel(emitter, op, target).emit();
}
