// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// A warp's part in multiplying two tiles in shared memory.

#include "Multiplier.h"

#include "../Access.h"
#include "ConvNd/Codegen/Elements.h"

using namespace mlir;
using namespace mlir::convnd;
using namespace mlir::convnd::gpugen;
using namespace mlir::convnd::gpugen::staged;

std::unique_ptr<Multiplier> Multiplier::create(const Context &context) {
  switch (context.instruction.unit) {
  case MatrixUnit::None:
    return std::make_unique<Multiplier>(context);
  case MatrixUnit::Cooperative:
    return createCooperative(context);
  case MatrixUnit::MmaSync:
    return createMmaSync(context);
  case MatrixUnit::MFMA:
  case MatrixUnit::WMMA:
    return createMatrixCore(context);
  }
  llvm_unreachable("unknown matrix unit");
}

Multiplier::Multiplier(const Context &context)
    : emitter(context.emitter), instruction(context.instruction),
      leftTile(context.left), rightTile(context.right),
      sumType(context.sumType) {
  Idx warp = context.thread;
  lane = takeDigit(warp, instruction.lanes);
  Point share = {leftTile.plan.rows / leftTile.plan.warps,
                 rightTile.plan.rows / rightTile.plan.warps};
  corner.column = takeDigit(warp, rightTile.plan.warps) * share.column;
  corner.row = warp * share.row;
  count = {share.row / instruction.rows, share.column / instruction.columns};
}

Values Multiplier::getZeroFragment() const {
  return Values(instruction.sums.getElements().size(), emitter.zero(sumType));
}

Values Multiplier::getZeros() const {
  Values zeros, fragment = getZeroFragment();
  for (int64_t i = 0; i < count.row * count.column; ++i)
    llvm::append_range(zeros, fragment);
  return zeros;
}

Values Multiplier::read(const SharedTile &tile, const FragmentLayout &layout,
                        Idx start, int64_t shift) const {
  PointOf<Idx> first = layout.locate(lane);
  start += tile.getOffset(first.row, first.column);
  auto [length, step] = layout.elements.front();
  SmallVector<Point> points = layout.getElements();
  Value buffer = tile.getSignlessBuffer(emitter);
  Values elements;
  for (size_t i = 0; i < points.size(); i += length) {
    Idx fixed = tile.getOffset(points[i].row, points[i].column) + shift;
    Value run = load(emitter, {buffer, start + fixed,
                               tile.getOffset(step.row, step.column), length});
    for (int64_t element = 0; element < length; ++element)
      elements.push_back(getLane(emitter, run, element));
  }
  return elements;
}

Values Multiplier::issue(ValueRange left, ValueRange right, Values sums) const {
  Value *sum = sums.begin();
  for (Value a : left) {
    for (Value b : right) {
      *sum = multiplyAdd(emitter, a, b, *sum);
      ++sum;
    }
  }
  return sums;
}

Values Multiplier::multiply(Idx stage, ValueRange accumulators) const {
  Idx leftStart = leftTile.getStart(stage) + leftTile.getOffset(corner.row, 0);
  Idx rightStart =
      rightTile.getStart(stage) + rightTile.getOffset(corner.column, 0);
  size_t size = accumulators.size() / (count.row * count.column);
  Values sums = accumulators;
  for (int64_t term = 0; term < leftTile.plan.depth;
       term += instruction.depth) {
    SmallVector<Values> lefts, rights;
    for (int64_t i = 0; i < count.row; ++i)
      lefts.push_back(
          read(leftTile, instruction.left, leftStart,
               leftTile.getOffset(i * instruction.rows, term).getMin()));
    for (int64_t i = 0; i < count.column; ++i)
      rights.push_back(
          read(rightTile, instruction.right, rightStart,
               rightTile.getOffset(i * instruction.columns, term).getMin()));
    Value *fragment = sums.begin();
    for (const Values &left : lefts)
      for (const Values &right : rights)
        fragment = llvm::copy(
            issue(left, right, Values(fragment, fragment + size)), fragment);
  }
  return sums;
}

ThreadSums Multiplier::getSums(ValueRange accumulators) const {
  Values scalars;
  for (Value accumulator : accumulators) {
    auto type = dyn_cast<VectorType>(accumulator.getType());
    if (!type)
      scalars.push_back(accumulator);
    for (int64_t i = 0; type && i < type.getNumElements(); ++i)
      scalars.push_back(getLane(emitter, accumulator, i));
  }
  FragmentLayout layout = instruction.sums;
  PointOf<Idx> first = layout.locate(lane);
  ThreadSums result{{corner.row + first.row, corner.column + first.column},
                    {},
                    {layout.getRunLength({1, 0}), layout.getRunLength({0, 1})}};
  layout.elements.push_back({count.column, {0, instruction.columns}});
  layout.elements.push_back({count.row, {instruction.rows, 0}});
  for (auto [point, sum] : llvm::zip_equal(layout.getElements(), scalars))
    result.sums.emplace_back(point, sum);
  return result;
}
