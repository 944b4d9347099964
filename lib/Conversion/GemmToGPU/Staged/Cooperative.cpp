// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Multiplies with cooperative matrices, whose layout only the driver knows.

#include "../Access.h"
#include "Multiplier.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"

using namespace mlir;
using namespace mlir::convnd;
using namespace mlir::convnd::gpugen;
using namespace mlir::convnd::gpugen::staged;

namespace {
class Cooperative : public Multiplier {
public:
  explicit Cooperative(const Context &context)
      : Multiplier(context), scratch(context.shared.scratch),
        pitch(context.plan.getScratchPitch()),
        warp(context.thread / instruction.lanes) {}

  ThreadSums getSums(ValueRange product) const override;

private:
  Values getZeroFragment() const override {
    auto type = gpu::MMAMatrixType::get({instruction.rows, instruction.columns},
                                        sumType, "COp");
    return {gpu::SubgroupMmaConstantMatrixOp::create(emitter, type,
                                                     emitter.zero(sumType))};
  }

  Values read(const Place &place, const FragmentLayout &layout) const override {
    const SharedTile &tile = place.tile;
    // The right matrix has a row for each term.
    bool isLeft = &layout == &instruction.left;
    bool isTransposed = isLeft != tile.plan.storesAlongDepth;
    auto type = gpu::MMAMatrixType::get({instruction.rows, instruction.depth},
                                        tile.plan.type, isLeft ? "AOp" : "BOp");
    return {gpu::SubgroupMmaLoadMatrixOp::create(
        emitter, type, tile.buffer, place.getOffset().get(emitter),
        emitter.getIndexAttr(tile.plan.pitch),
        isTransposed ? emitter.getUnitAttr() : UnitAttr())};
  }

  Values issue(ValueRange left, ValueRange right, Values sums) const override {
    return {gpu::SubgroupMmaComputeOp::create(
        emitter, sums.front().getType(), left.front(), right.front(),
        sums.front(), UnitAttr(), UnitAttr())};
  }

  Value scratch;
  int64_t pitch;
  Idx warp;
};
} // namespace

/// Each row of matrices passes through shared memory, where lanes can find
/// elements. Neighbouring lanes take neighbouring runs of a line.
ThreadSums Cooperative::getSums(ValueRange product) const {
  constexpr int64_t run = 4;
  int64_t width = count.column * instruction.columns;
  int64_t along = getPowerOfTwoFactor(width / run, instruction.lanes);
  int64_t across = instruction.lanes / along;
  FragmentLayout layout{{{along, {0, run}}, {across, {1, 0}}},
                        {{width / along / run, {0, along * run}},
                         {instruction.rows / across, {across, 0}}}};
  PointOf<Idx> first = layout.locate(lane);
  Idx start = warp * (instruction.rows * pitch);
  Idx own = start + first.row * pitch + first.column;

  ThreadSums held{
      {corner.row + first.row, corner.column + first.column}, {}, {1, run}};
  for (int64_t row = 0; row < count.row; ++row) {
    gpu::BarrierOp::create(emitter);
    for (int64_t column = 0; column < count.column; ++column)
      gpu::SubgroupMmaStoreMatrixOp::create(
          emitter, product[row * count.column + column], scratch,
          (start + column * instruction.columns).get(emitter),
          emitter.getIndexAttr(pitch), UnitAttr());
    gpu::BarrierOp::create(emitter);
    for (Point point : layout.getElements()) {
      Value sums = load(
          emitter, {scratch, own + (point.row * pitch + point.column), 1, run});
      for (int64_t i = 0; i < run; ++i)
        held.sums.emplace_back(
            Point{row * instruction.rows + point.row, point.column + i},
            getLane(emitter, sums, i));
    }
  }
  return held;
}

std::unique_ptr<Multiplier>
staged::createCooperative(const Multiplier::Context &context) {
  return std::make_unique<Cooperative>(context);
}
