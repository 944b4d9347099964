// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Kernels for the ops around a convolution.
//
// A thread takes a short vector of the parallel loops and runs the reduction
// loops. A long reduction with few results is split among threads, whose parts
// a second kernel combines in order.

#include "LinalgToGPU.h"
#include "Access.h"
#include "ConvNd/Codegen/Elements.h"
#include "mlir/Analysis/SliceAnalysis.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/IRMapping.h"

#include <cmath>

using namespace mlir;
using namespace mlir::convnd;
using namespace mlir::convnd::gpugen;

static Idx evaluate(AffineExpr expr, ArrayRef<Idx> indices) {
  if (auto dim = dyn_cast<AffineDimExpr>(expr))
    return indices[dim.getPosition()];
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    return constant.getValue();
  auto binary = cast<AffineBinaryOpExpr>(expr);
  Idx lhs = evaluate(binary.getLHS(), indices);
  Idx rhs = evaluate(binary.getRHS(), indices);
  switch (expr.getKind()) {
  case AffineExprKind::Add:
    return lhs + rhs;
  case AffineExprKind::Mul:
    return lhs * rhs;
  case AffineExprKind::Mod:
    return floorMod(lhs, rhs);
  case AffineExprKind::CeilDiv:
    return -floorDiv(-lhs, rhs);
  default:
    return floorDiv(lhs, rhs);
  }
}

namespace {
struct Operand {
  /// The stride along a loop that indexes the operand plainly, or not at all.
  std::optional<Idx> getStride(unsigned loop) const {
    Idx stride = 0;
    for (auto [expr, step] : llvm::zip(map.getResults(), memref.strides)) {
      if (!expr.isFunctionOfDim(loop))
        continue;
      if (!isa<AffineDimExpr>(expr))
        return std::nullopt;
      stride += step;
    }
    return stride;
  }

  Idx getOffset(ArrayRef<Idx> indices) const {
    Idx offset = memref.offset;
    for (auto [expr, step] : llvm::zip(map.getResults(), memref.strides))
      offset += evaluate(expr, indices) * step;
    return offset;
  }

  FlatMemRef memref;
  AffineMap map;
};

class GenericKernels {
public:
  GenericKernels(GPUEmitter &emitter, linalg::GenericOp op);
  void emit();

private:
  SmallVector<Idx> getExtents(ArrayRef<unsigned> loops) const {
    return llvm::map_to_vector(loops,
                               [&](unsigned loop) { return extents[loop]; });
  }
  void chooseVector();
  void chooseSplit();
  Run getRun(const Operand &operand, ArrayRef<Idx> indices) const;
  SmallVector<Idx> getPoint(Idx index) const;
  Values readOutputs(ArrayRef<Idx> point);
  void writeOutputs(ArrayRef<Idx> point, ValueRange values);
  Values emitBody(ArrayRef<Idx> point, ArrayRef<Idx> inner, ValueRange carried);
  void emitSplit();

  GPUEmitter &emitter;
  linalg::GenericOp op;
  SmallVector<Operand, 4> inputs, outputs;
  SmallVector<Idx> extents;
  /// The parallel loops are ordered as the first output stores them.
  SmallVector<unsigned> parallel, reduction;
  /// How many iterations of the last parallel loop a thread takes.
  int64_t width = 1;
  /// The number of threads along each parallel loop.
  SmallVector<Idx> grid;
  int64_t parts = 1;
  /// For each output of a split reduction, the op that combines two values.
  SmallVector<Operation *> combiners;
};
} // namespace

GenericKernels::GenericKernels(GPUEmitter &emitter, linalg::GenericOp op)
    : emitter(emitter), op(op), extents(op.getNumLoops()) {
  SmallVector<bool> isKnown(op.getNumLoops());
  for (OpOperand &use : op->getOpOperands()) {
    Operand operand{FlatMemRef::get(emitter, use.get()),
                    op.getMatchingIndexingMap(&use)};
    for (auto [expr, size] :
         llvm::zip(operand.map.getResults(), operand.memref.sizes))
      if (auto dim = dyn_cast<AffineDimExpr>(expr))
        if (!std::exchange(isKnown[dim.getPosition()], true) ||
            size.isConstant())
          extents[dim.getPosition()] = size;
    (op.isDpsInit(&use) ? outputs : inputs).push_back(operand);
  }

  // A loop that an output does not run along must stay within one thread.
  for (auto [loop, type] : llvm::enumerate(op.getIteratorTypesArray())) {
    bool spreads = llvm::all_of(outputs, [loop = loop](const Operand &output) {
      return output.map.isFunctionOfDim(loop);
    });
    bool isParallel = type == utils::IteratorType::parallel && spreads;
    (isParallel ? parallel : reduction).push_back(loop);
  }
  auto getSpacing = [&](unsigned loop) {
    std::optional<Idx> stride = outputs.front().getStride(loop);
    return stride && !extents[loop].is(1) ? stride->getOr(Idx::kLimit)
                                          : Idx::kLimit;
  };
  llvm::stable_sort(parallel, [&](unsigned a, unsigned b) {
    return getSpacing(a) > getSpacing(b);
  });
  grid = getExtents(parallel);
  chooseSplit();
  chooseVector();

  // The loop indices become the body's last arguments.
  Block *body = op.getBody();
  unsigned first = body->getNumArguments();
  for (unsigned loop = 0; loop < op.getNumLoops(); ++loop)
    body->addArgument(emitter.getIndexType(), op.getLoc());
  op.walk([&](linalg::IndexOp index) {
    index.replaceAllUsesWith(body->getArgument(first + index.getDim()));
    index.erase();
  });
}

void GenericKernels::chooseVector() {
  if (parallel.empty() || parts > 1)
    return;
  for (const Operand &operand : llvm::concat<const Operand>(inputs, outputs))
    if (!operand.getStride(parallel.back()))
      return;
  int64_t bytes = View{outputs.front().memref.buffer, {}, {}}.getElementBytes();
  width = getPowerOfTwoFactor(grid.back(),
                              std::min<int64_t>(8, kVectorBytes / bytes));
  grid.back() = grid.back() / width;
}

void GenericKernels::chooseSplit() {
  constexpr int64_t guess = 256;
  auto count = [&](ArrayRef<unsigned> loops) {
    double total = 1;
    for (unsigned loop : loops)
      total *= double(extents[loop].getOr(guess));
    return total;
  };
  double wanted = std::min({1024 * double(emitter.target.multiprocessors) /
                                std::max(count(parallel), 1.0),
                            std::sqrt(count(reduction)), 1024.0});
  if (wanted < 8)
    return;
  for (unsigned output = 0; output < outputs.size(); ++output) {
    SmallVector<Operation *, 1> ops;
    if (!matchReduction(op.getRegionOutputArgs(), output, ops) ||
        ops.size() != 1 || !arith::getNeutralElement(ops.front()))
      return;
    combiners.push_back(ops.front());
  }
  parts = int64_t(llvm::bit_floor(uint64_t(wanted)));
}

Run GenericKernels::getRun(const Operand &operand,
                           ArrayRef<Idx> indices) const {
  return {operand.memref.buffer, operand.getOffset(indices),
          width > 1 ? *operand.getStride(parallel.back()) : 0, width};
}

/// All loops' indices at the start of a thread's work.
SmallVector<Idx> GenericKernels::getPoint(Idx index) const {
  SmallVector<Idx> point(extents.size());
  for (auto [loop, digit] : llvm::zip(parallel, delinearize(index, grid)))
    point[loop] = loop == parallel.back() ? digit * width : digit;
  return point;
}

Values GenericKernels::readOutputs(ArrayRef<Idx> point) {
  Values values;
  for (auto [output, argument] : llvm::zip(
           outputs, op.getBody()->getArguments().drop_front(inputs.size())))
    values.push_back(load(emitter, getRun(output, point),
                          !argument.use_empty() || !reduction.empty()));
  return values;
}

void GenericKernels::writeOutputs(ArrayRef<Idx> point, ValueRange values) {
  for (auto [output, value] : llvm::zip_equal(outputs, values))
    store(emitter, value, getRun(output, point));
}

Values GenericKernels::emitBody(ArrayRef<Idx> point, ArrayRef<Idx> inner,
                                ValueRange carried) {
  SmallVector<Idx> indices(point);
  for (auto [loop, index] : llvm::zip_equal(reduction, inner))
    indices[loop] = index;
  Values arguments;
  for (const Operand &input : inputs)
    arguments.push_back(load(emitter, getRun(input, indices)));
  llvm::append_range(arguments, carried);
  for (auto [loop, index] : llvm::enumerate(indices)) {
    Values lanes;
    bool varies = width > 1 && loop == parallel.back();
    for (int64_t lane = 0; lane < (varies ? width : 1); ++lane)
      lanes.push_back((index + lane).get(emitter));
    arguments.push_back(varies ? pack(emitter, lanes) : lanes.front());
  }
  Values results = emitElementwise(emitter, *op.getBody(), arguments);
  for (auto [result, like] : llvm::zip_equal(results, carried))
    result = broadcastLike(emitter, result, like.getType());
  return results;
}

void GenericKernels::emitSplit() {
  Idx count = product(grid);
  SmallVector<Idx> steps = getExtents(reduction);
  Values partials = llvm::map_to_vector(combiners, [&](Operation *combiner) {
    return allocateFlat(emitter, combiner->getResult(0).getType(),
                        count * parts);
  });

  // Neighbouring threads take the loop along which the input is contiguous.
  bool partsInner =
      !inputs.empty() &&
      inputs.front().getStride(reduction.back()).value_or(0).is(1);
  emitter.forEach("reduce", count * parts, [&](Idx thread) {
    Idx fast = takeDigit(thread, partsInner ? Idx(parts) : count);
    auto [part, index] =
        partsInner ? std::pair(fast, thread) : std::pair(thread, fast);
    Values values = llvm::map_to_vector(combiners, [&](Operation *combiner) {
      return pack(emitter, Value(arith::ConstantOp::create(
                               emitter, *arith::getNeutralElement(combiner))));
    });
    SmallVector<Idx> point = getPoint(index);
    values = emitter.loop(
        part, product(steps), parts, values, [&](Idx step, ValueRange carried) {
          return emitBody(point, delinearize(step, steps), carried);
        });
    for (auto [buffer, value] : llvm::zip_equal(partials, values))
      store(emitter, value, {buffer, part * count + index, 0, 1});
  });

  emitter.forEach("combine", count, [&](Idx index) {
    SmallVector<Idx> point = getPoint(index);
    auto combine = [&](Idx part, ValueRange carried) {
      Values values;
      for (auto [buffer, combiner, value] :
           llvm::zip_equal(partials, combiners, carried)) {
        Value term = load(emitter, {buffer, part * count + index, 0, 1});
        values.push_back(
            clone(emitter, combiner, term.getType(), ValueRange{value, term})
                ->getResult(0));
      }
      return values;
    };
    writeOutputs(point, emitter.loop(0, parts, 1, readOutputs(point), combine));
  });
  for (Value buffer : partials)
    View{buffer, {}, {}}.release(emitter);
}

void GenericKernels::emit() {
  if (parts > 1)
    return emitSplit();
  emitter.forEach(
      reduction.empty() ? "map" : "reduce", product(grid), [&](Idx thread) {
        SmallVector<Idx> point = getPoint(thread);
        writeOutputs(point, emitter.loopNest(
                                getExtents(reduction), readOutputs(point),
                                [&](ArrayRef<Idx> inner, ValueRange carried) {
                                  return emitBody(point, inner, carried);
                                }));
      });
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
