// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// A threaded, vectorised kernel for one linalg op.

#include "LinalgKernel.h"
#include "BoxCopy.h"
#include "LaneBody.h"
#include "Loops.h"
#include "Nest.h"

#include "ConvNd/Codegen/Elements.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/AffineExprVisitor.h"

using namespace mlir;
using namespace mlir::convnd;
using namespace mlir::convnd::cpu;

/// About how many iterations make a task, and how many pay for threads.
static constexpr int64_t kTaskSize = 4096, kFewestThreaded = 32 << 10;
static constexpr int64_t kGuessedExtent = 64;

/// The coefficient of each dimension, then the constant.
static std::optional<SmallVector<int64_t>> getFactors(AffineExpr expr,
                                                     unsigned numDims) {
  SimpleAffineExprFlattener flattener(numDims, /*numSymbols=*/0);
  if (!expr.isPureAffine() || failed(flattener.walkPostOrder(expr)) ||
      flattener.numLocals != 0)
    return std::nullopt;
  return llvm::to_vector(flattener.operandExprStack.back());
}

bool cpu::canEmitLinalgKernel(linalg::LinalgOp op) {
  for (OpOperand &operand : op->getOpOperands()) {
    auto type = dyn_cast<MemRefType>(operand.get().getType());
    AffineMap map = op.getMatchingIndexingMap(&operand);
    if (!type || !type.isStrided() ||
        !type.getElementType().isIntOrIndexOrFloat() ||
        !llvm::all_of(map.getResults(), [&](AffineExpr expr) {
          return getFactors(expr, map.getNumDims()).has_value();
        }))
      return false;
    if (!op.isDpsInit(&operand))
      continue;
    if (!map.isProjectedPermutation(/*allowZeroInResults=*/true))
      return false;
    for (auto [dim, kind] : llvm::enumerate(op.getIteratorTypesArray()))
      if (map.isFunctionOfDim(dim) != (kind == utils::IteratorType::parallel))
        return false;
  }
  return op.getNumDpsInits() > 0;
}

/// For each result, the one associative op that folds a term into it.
static SmallVector<Operation *> findCombiners(linalg::LinalgOp op) {
  SmallVector<Operation *> combiners;
  for (auto [sum, yielded] :
       llvm::zip_equal(op.getRegionOutputArgs(),
                       op.getBlock()->getTerminator()->getOperands())) {
    Operation *combiner = yielded.getDefiningOp();
    if (!sum.hasOneUse() || *sum.user_begin() != combiner ||
        !yielded.hasOneUse() || !arith::getNeutralElement(combiner))
      return {};
    combiners.push_back(combiner);
  }
  return combiners;
}

namespace {
class LinalgKernel {
public:
  LinalgKernel(Emitter &emitter, linalg::LinalgOp op, const CPUTarget &target);
  void emit();

private:
  void describeOperands();
  void orderLoops();
  void chooseLanes(const CPUTarget &target);
  SmallVector<int64_t> chooseTile() const;
  Value load(unsigned operand, Lanes lanes);
  Values emitBody(ValueRange sums, Lanes lanes);
  Values combine(ValueRange a, ValueRange b);
  Values getNeutral(int64_t lanes);
  Values reduceAcrossLanes(unsigned dim);
  Values reduce(ArrayRef<unsigned> dims, ValueRange sums, Lanes lanes);
  void emitPoint(Lanes lanes);
  void emitParallel(ArrayRef<unsigned> dims, ArrayRef<Idx> sizes, Lanes lanes);
  void emitTransposition(ArrayRef<Idx> sizes);

  Emitter &emitter;
  linalg::LinalgOp op;
  LaneBody body;
  SmallVector<Operation *> combiners;
  /// Inputs, then results. One more dimension than the op has, of extent 1.
  SmallVector<Access> operands;
  SmallVector<Idx> extents, position;
  SmallVector<unsigned> parallelDims, reductionDims;
  unsigned laneDim = 0;
  int64_t width = 1;
  /// A copy whose first input is contiguous along another dimension.
  std::optional<unsigned> transposedDim;
};
} // namespace

LinalgKernel::LinalgKernel(Emitter &emitter, linalg::LinalgOp op,
                           const CPUTarget &target)
    : emitter(emitter), op(op), body(emitter, *op.getBlock()),
      combiners(findCombiners(op)) {
  describeOperands();
  orderLoops();
  chooseLanes(target);
}

void LinalgKernel::describeOperands() {
  unsigned numDims = op.getNumLoops();
  extents.assign(numDims + 1, 1);
  position.resize(numDims + 1);
  SmallVector<bool> isStatic(numDims);
  for (OpOperand &operand : op->getOpOperands()) {
    FlatMemRef flat = FlatMemRef::get(emitter, operand.get());
    Access access{flat.buffer, flat.offset, position};
    for (auto [expr, size, stride] :
         llvm::zip_equal(op.getMatchingIndexingMap(&operand).getResults(),
                         flat.sizes, flat.strides)) {
      SmallVector<int64_t> factors = *getFactors(expr, numDims);
      access.offset += stride * factors.pop_back_val();
      for (auto [dim, factor] : llvm::enumerate(factors))
        access.strides[dim] += stride * factor;
      auto dim = dyn_cast<AffineDimExpr>(expr);
      if (dim && !isStatic[dim.getPosition()]) {
        extents[dim.getPosition()] = size;
        isStatic[dim.getPosition()] = size.isConstant();
      }
    }
    // An input that only lends its shape constrains nothing.
    if (op.isDpsInput(&operand) && !op.payloadUsesValueFromOperand(&operand))
      access = {nullptr, 0, position};
    operands.push_back(std::move(access));
  }
}

/// Parallel loops follow the result's order, and neighbours join where they
/// can.
void LinalgKernel::orderLoops() {
  Box parallel{{}, extents};
  SmallVector<unsigned> reductions;
  op.getReductionDims(reductions);
  AffineMap map = op.getMatchingIndexingMap(op.getDpsInitOperand(0));
  for (AffineExpr expr : map.getResults())
    if (auto dim = dyn_cast<AffineDimExpr>(expr))
      parallel.order.push_back(dim.getPosition());

  SmallVector<bool> isIndexed(extents.size());
  for (auto index : op.getBlock()->getOps<linalg::IndexOp>())
    isIndexed[index.getDim()] = true;
  auto accesses = llvm::to_vector_of<const Access *>(llvm::make_pointer_range(operands));
  auto canJoin = [&](unsigned outer, unsigned inner) {
    return !isIndexed[outer] && !isIndexed[inner];
  };
  parallel.simplify(accesses, canJoin);
  // Each reduction loop has a partial sum of its own, so short ones are joined
  // only up to a length that keeps rounding errors small.
  Box reduced{reductions, parallel.extents};
  reduced.simplify(accesses, [&](unsigned outer, unsigned inner) {
    return canJoin(outer, inner) && reduced.extents[inner].getMax() < 256 &&
           reduced.extents[outer].getMax() < 256;
  });
  extents = reduced.extents;
  parallelDims = parallel.order;
  reductionDims = reduced.order;
  if (parallelDims.empty())
    parallelDims.push_back(op.getNumLoops());
}

void LinalgKernel::chooseLanes(const CPUTarget &target) {
  laneDim = parallelDims.back();
  if (!body.isVectorizable())
    return;
  auto getGuess = [&](unsigned dim) {
    return extents[dim].getOr(kGuessedExtent);
  };
  auto isStrided = [&](unsigned dim) {
    return llvm::any_of(operands, [&](const Access &access) {
      return !access.strides[dim].is(0) && !access.strides[dim].is(1);
    });
  };
  if (!combiners.empty() && !reductionDims.empty()) {
    unsigned dim = reductionDims.back();
    if (getGuess(laneDim) == 1 ||
        (getGuess(dim) >= 8 && isStrided(laneDim) && !isStrided(dim)))
      laneDim = dim;
  }
  bool isWide = llvm::any_of(op.getBlock()->getArgumentTypes(), [](Type type) {
    return type.isIndex() || type.getIntOrFloatBitWidth() > 32;
  });
  width = std::min<int64_t>(
      target.vectorBytes / (isWide ? 8 : 4),
      llvm::PowerOf2Ceil(std::max<int64_t>(getGuess(laneDim), 1)));

  const Access &first = operands.front();
  if (width == 1 || !reductionDims.empty() || op.hasIndexSemantics() ||
      op.getNumDpsInits() != 1 || !first.buffer ||
      first.strides[laneDim].is(0) || !isSafeOnIdleLanes(*op.getBlock()))
    return;
  for (unsigned dim : parallelDims)
    if (dim != laneDim && first.strides[dim].is(1))
      transposedDim = dim;
}

SmallVector<int64_t> LinalgKernel::chooseTile() const {
  SmallVector<int64_t> tile(extents.size(), 1);
  int64_t budget = kTaskSize;
  for (unsigned dim : reductionDims)
    budget /= std::max<int64_t>(extents[dim].getOr(kGuessedExtent), 1);
  if (transposedDim) {
    tile[*transposedDim] = 64;
    budget /= 32;
  }
  for (unsigned dim : llvm::reverse(parallelDims)) {
    if (dim == transposedDim)
      continue;
    budget = std::max<int64_t>(budget, 1);
    tile[dim] = dim == laneDim ? llvm::alignTo(budget, width) : budget;
    budget /=
        std::clamp<int64_t>(extents[dim].getOr(kGuessedExtent), 1, tile[dim]);
  }
  return tile;
}

Value LinalgKernel::load(unsigned operand, Lanes lanes) {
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
        emitTransposition(sizes);
      else
        emitParallel(parallelDims, sizes, 1);
    });
  });
}

void cpu::emitLinalgKernel(Emitter &emitter, linalg::LinalgOp op,
                           const CPUTarget &target) {
  LinalgKernel(emitter, op, target).emit();
}
