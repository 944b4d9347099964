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
      : Multiplier(context), warp(context.thread / instruction.lanes) {}

  /// Each matrix passes through shared memory, where lanes can find elements.
  ThreadSums getSums(ValueRange accumulators) const override {
    int64_t pitch = instruction.columns, size = instruction.rows * pitch;
    Value scratch = addWorkgroupBuffer(
        emitter, sumType, leftTile.plan.warps * rightTile.plan.warps * size);
    PointOf<Idx> first = instruction.sums.locate(lane);
    Run own{scratch, warp * size + first.row * pitch + first.column, 1,
            size / instruction.lanes};
    Value start = (warp * size).get(emitter);
    Values runs;
    for (Value matrix : accumulators) {
      if (!runs.empty())
        gpu::BarrierOp::create(emitter);
      gpu::SubgroupMmaStoreMatrixOp::create(emitter, matrix, scratch, start,
                                            emitter.getIndexAttr(pitch),
                                            UnitAttr());
      gpu::BarrierOp::create(emitter);
      runs.push_back(load(emitter, own));
    }
    return Multiplier::getSums(runs);
  }

private:
  Values getZeroFragment() const override {
    auto type = gpu::MMAMatrixType::get({instruction.rows, instruction.columns},
                                        sumType, "COp");
    return {gpu::SubgroupMmaConstantMatrixOp::create(emitter, type,
                                                     emitter.zero(sumType))};
  }

  Values read(const SharedTile &tile, const FragmentLayout &layout, Idx start,
              int64_t shift) const override {
    // The right matrix has a row for each term.
    bool isLeft = &layout == &instruction.left;
    bool isTransposed = isLeft != tile.plan.storesAlongDepth;
    auto type = gpu::MMAMatrixType::get({instruction.rows, instruction.depth},
                                        tile.plan.type, isLeft ? "AOp" : "BOp");
    return {gpu::SubgroupMmaLoadMatrixOp::create(
        emitter, type, tile.buffer, (start + shift).get(emitter),
        emitter.getIndexAttr(tile.plan.pitch),
        isTransposed ? emitter.getUnitAttr() : UnitAttr())};
  }

  Values issue(ValueRange left, ValueRange right, Values sums) const override {
    return {gpu::SubgroupMmaComputeOp::create(
        emitter, sums.front().getType(), left.front(), right.front(),
        sums.front(), UnitAttr(), UnitAttr())};
  }

  Idx warp;
};
} // namespace

std::unique_ptr<Multiplier>
staged::createCooperative(const Multiplier::Context &context) {
  return std::make_unique<Cooperative>(context);
}
