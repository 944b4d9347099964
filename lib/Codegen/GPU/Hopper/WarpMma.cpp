// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Multiplies one stage with mma.sync, on chips that have TMA but no wgmma.
//
// Each warp takes the rows that it would have of a wgmma, so the sums leave by
// the same epilogue.

#include "Mma.h"

using namespace mlir;
using namespace mlir::convnd;
using namespace mlir::convnd::gpugen;

Values Mma::multiplyByWarps(ArrayRef<Slice> slices, Values accumulators) const {
  auto getType = [&](tile::Operand operand, const SharedTile &shared) {
    return tile::FragmentType::get(tile::Instruction::MmaSync, operand,
                                   {kWarpRows, plan.getSliceTerms()},
                                   shared.getType().getElementType());
  };
  tile::FragmentType leftType = getType(tile::Operand::Left, input),
                     rightType = getType(tile::Operand::Right, filter);
  int64_t groups = plan.schedule.g, strips = plan.schedule.k / kWarpRows;
  int64_t pieceRows = filter.getType().getShape().end()[-2];
  for (const Slice &slice : slices) {
    for (int64_t group = 0; group < groups; ++group) {
      Values lefts;
      for (int64_t block = 0; block < plan.blocks; ++block)
        lefts.push_back(input.loadFragment(
            leftType, slice[block * groups + group].input, getGroupStep()));
      for (int64_t strip = 0; strip < strips; ++strip) {
        SmallVector<Coordinate, 5> place = slice[group].filter;
        place.end()[-3].shift += strip * kWarpRows / pieceRows;
        place.end()[-2].shift += strip * kWarpRows % pieceRows;
        Value right = filter.loadFragment(rightType, place);
        for (int64_t block = 0; block < plan.blocks; ++block) {
          Value &sums = accumulators[(block * groups + group) * strips + strip];
          sums =
              tile::MmaOp::create(emitter, sumsType, lefts[block], right, sums);
        }
      }
    }
  }
  return accumulators;
}
