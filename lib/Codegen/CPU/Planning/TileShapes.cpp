// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// How a block lies in AMX's tile registers.

#include "TileShapes.h"

#include "BlockList.h"
#include "ConvNd/Codegen/Common/ScheduleParameters.h"

using namespace mlir;
using namespace mlir::convnd;
using namespace mlir::convnd::cpu;

TileShapes::TileShapes(const Plan &plan)
    : gridRows(llvm::divideCeilSigned(plan.getRows(), kRows)),
      gridColumns(plan.getCount(kChannelDim)), rows(plan.getRows() / gridRows),
      words(plan.getCount(plan.geometry->getInputChannelDim())) {}

static int64_t getDot(const Geometry &geometry) {
  return geometry.isInteger ? 4 : 2;
}

llvm::Error TileShapes::check(const Plan &plan) {
  if (!plan.target->hasAMX)
    return illegal("{0} has no AMX", plan.target->chip);
  if (plan.dot != getDot(*plan.geometry) || plan.getRowTaps() > 1)
    return illegal("amx needs dot = 2 for bf16 or 4 for bytes, and one tap at "
                   "a time");
  TileShapes shapes(plan);
  if (plan.getRows() % shapes.gridRows || shapes.words > kRows)
    return illegal("amx needs outputs that share out evenly among tiles of at "
                   "most {0}, and at most {1} bytes of channels",
                   kRows, kRowBytes);
  if (int64_t needed = shapes.getFilter(shapes.gridColumns);
      needed > kRegisters)
    return illegal("the block needs {0} tile registers, but AMX has {1}",
                   needed, kRegisters);
  return llvm::Error::success();
}

double TileShapes::getCycles() const {
  // A product takes a cycle for each row, and waits for the last into its sums.
  constexpr int64_t latency = 52;
  return double(std::max({gridRows * gridColumns * rows,
                          gridRows * rows + gridColumns * words, latency}));
}

SmallVector<Schedule, 0> TileShapes::listBlocks(const Geometry &geometry,
                                                const CPUTarget &target) {
  if (!target.hasAMX ||
      !(geometry.isInteger ? geometry.fitsBytes : geometry.fitsBF16Pairs))
    return {};
  int64_t dot = getDot(geometry);
  Schedule base = getSmallestBlock(geometry, target, kChannelDim, dot);
  base.amx = true;
  int64_t width = base.block[kChannelDim];
  for (int64_t words = 1; words <= kRows; ++words)
    if (geometry.isMultiple(geometry.getInputChannelDim(), words * dot))
      base.block.back() = words * dot;

  SmallVector<Schedule, 0> blocks;
  for (Dim dim = 0; dim < geometry.getNumDims(); ++dim) {
    int64_t extent =
        geometry.isDynamic(dim) ? 2 * kRows : geometry.extents[dim];
    if (!isOutputDim(dim) || extent < 2)
      continue;
    for (auto [down, across] : {std::pair(2, 2), {1, 3}, {2, 1}}) {
      // The fewest blocks that cover the axis, all equally full.
      int64_t count = llvm::divideCeilSigned(extent, down * kRows);
      Schedule &block = blocks.emplace_back(base);
      block.block[dim] = down * llvm::divideCeilSigned(extent, down * count);
      block.block[kChannelDim] = across * width;
    }
  }
  return blocks;
}
