// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Multiplies one stage with tcgen05.mma, whose sums stay in tensor memory until
// the tile is finished.

#include "Mma.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mlir::convnd;
using namespace mlir::convnd::gpugen;

/// The consumers' accumulators lie side by side.
Value Mma::locateSums(Value memory, int64_t accumulator) const {
  const WgmmaSchedule &schedule = plan.schedule;
  Idx number = consumer * (plan.blocks * schedule.g) + accumulator;
  return emitter.createOrFold<arith::AddIOp>(
      memory, asI32(emitter, number * schedule.k));
}

void Mma::multiplyInto(Value memory, Idx stage, const Tile &tile,
                       Idx step) const {
  tile::BeginMmaOp::create(emitter);
  Cond keeps = step > tile.begin;
  for (const Slice &slice : listSlices(stage, tile, tile.getStep(step))) {
    for (auto [number, factors] : llvm::enumerate(slice)) {
      Value left = emitInputMatrix(factors.input);
      Value right = emitFilterMatrix(factors.filter);
      Value address = locateSums(memory, int64_t(number));
      tile::TensorMmaOp::create(emitter, left, right, address,
                                keeps.get(emitter));
    }
    keeps = true;
  }
}

Values Mma::loadSums(Value memory) const {
  Values sums;
  for (int64_t number = 0; number < plan.blocks * plan.schedule.g; ++number)
    sums.push_back(tile::LoadSumsOp::create(emitter, sumsType,
                                            locateSums(memory, number)));
  return sums;
}
