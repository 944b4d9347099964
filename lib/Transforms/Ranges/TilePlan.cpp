// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Which ops run tile by tile, in which passes, and on which ranges.

#include "TilePlan.h"

#include "ConvNd/Dialect/ConvNd/IR/Ops.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace mlir::convnd;

TilePlan::TilePlan(const FunctionAxes &function, AxisMap given)
    : function(function), map(std::move(given)) {
  for (Operation *op : function.getOps()) {
    unsigned pass = 0;
    auto follow = [&](OpOperand *operand) {
      Operation *maker = operand->get().getDefiningOp();
      bool waits = map.lookup(maker) && !map.passesParts(op, operand);
      // A part makes its own destinations and its own fills.
      if (waits && map.lookup(op) &&
          isa<TensorType>(operand->get().getType()) &&
          !llvm::is_contained(function.getReads(op), operand))
        return;
      if (waits)
        stored.insert(maker);
      pass = std::max(pass, getPass(maker) + waits);
    };
    for (OpOperand &operand : op->getOpOperands())
      follow(&operand);
    visitUsedValuesDefinedAbove(op->getRegions(), follow);
    firstPass[op] = pass;
    passes.resize(std::max<size_t>(passes.size(), pass + 1));
    if (!map.lookup(op) && !op->hasTrait<OpTrait::IsTerminator>())
      passes[pass].whole.push_back(op);
  }
  for (unsigned pass : llvm::seq(passes.size()))
    collect(pass);
}

bool TilePlan::readsPart(Operation *user, OpOperand *operand,
                         unsigned pass) const {
  Operation *maker = operand->get().getDefiningOp();
  return map.passesParts(user, operand) &&
         (!stored.contains(maker) || getPass(maker) == pass);
}

void TilePlan::collect(unsigned pass) {
  DenseSet<Operation *> needed;
  SmallVector<Operation *> &tiled = passes[pass].tiled;
  for (Operation *op : llvm::reverse(function.getOps())) {
    if (!stores(op, pass) && !needed.contains(op))
      continue;
    tiled.push_back(op);
    for (const AxisRead &read : map.lookup(op)->reads)
      if (readsPart(op, read.operand, pass))
        needed.insert(read.getTensor().getDefiningOp());
  }
  std::reverse(tiled.begin(), tiled.end());
}

void TilePlan::setTileCount(int64_t count) {
  units = std::numeric_limits<int64_t>::max();
  int64_t longest = 1;
  for (Operation *op : function.getOps())
    if (const OpAxis *axis = map.lookup(op)) {
      longest = std::max(longest, axis->getExtent());
      if (axis->getExtent() >= count)
        units = std::min(units, axis->getExtent());
    }
  units = std::min(units, longest);
  unitsPerTile = llvm::divideCeilSigned(units, count);
  tileCount = llvm::divideCeilSigned(units, unitsPerTile);
}

Interval TilePlan::getShare(Operation *op, int64_t tile) const {
  int64_t extent = map.lookup(op)->getExtent();
  auto getBoundary = [&](int64_t number) {
    int64_t unit = std::min(number * unitsPerTile, units);
    return extent / units * unit + extent % units * unit / units;
  };
  return {getBoundary(tile), getBoundary(tile + 1)};
}

/// Whether `read` is that of a convolution which keeps the extent.
static bool keepsExtent(const OpAxis &axis, const AxisRead &read) {
  return isa<ConvOp>(axis.op) && read.window.stride == 1 &&
         read.getExpansion() == 1 &&
         axis.getExtent() == getTensorExtent(read.getTensor(), read.dim);
}

void TilePlan::addHalos(Ranges &ranges, bool padsInside) const {
  for (Operation *op : llvm::reverse(function.getOps())) {
    Interval range = ranges.lookup(op);
    if (range.empty())
      continue;
    const OpAxis &axis = *map.lookup(op);
    for (const AxisRead &read : axis.reads) {
      if (!readsPart(op, read.operand, getPass(op)))
        continue;
      Interval needed = read.getNeeded(range), inside = needed.intersect(range);
      Interval &earlier = ranges[read.getTensor().getDefiningOp()];
      earlier = earlier.hull(
          padsInside && keepsExtent(axis, read) && !inside.empty() ? inside
                                                                   : needed);
    }
  }
}

TilePlan::Ranges TilePlan::getRanges(int64_t tile) const {
  Ranges ranges;
  for (Operation *op : stored)
    ranges[op] = getShare(op, tile);
  addHalos(ranges, /*padsInside=*/false);
  if (!even)
    return ranges;
  DenseMap<int64_t, Interval> byExtent;
  for (auto [op, range] : ranges) {
    Interval &common = byExtent[map.lookup(op)->getExtent()];
    common = common.hull(range);
  }
  for (auto &[op, range] : ranges)
    if (const OpAxis &axis = *map.lookup(op); !axis.reduces() && !range.empty())
      range = byExtent[axis.getExtent()];
  addHalos(ranges, /*padsInside=*/true);
  return ranges;
}
