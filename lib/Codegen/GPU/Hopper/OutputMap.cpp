// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Where a tile's rows and columns belong in the output.

#include "OutputMap.h"
#include "ConvNd/Codegen/Common/Simplify.h"

using namespace mlir;
using namespace mlir::convnd;
using namespace mlir::convnd::gpugen;

OutputMap::OutputMap(const Planner &planner, const WgmmaPlan &plan,
                     const Tiles &tiles, const Tile &tile,
                     const Problem &target)
    : tiles(tiles), tile(tile), problem(target), alongRows(planner.storesRows),
      unfolding(planner.folded.unfolding), plan(plan), rowRoles(tiles.rowRoles),
      rowExtents(tiles.pixels) {
  if (plan.schedule.im2col && unfolding.isIdentity())
    mergeRowRoles();
  chooseVectors();
}

/// Consecutive pixels that are stored consecutively need no division, and a
/// vector may span them.
void OutputMap::mergeRowRoles() {
  SmallVector<View *> views = problem.getOutputViews();
  for (size_t inner = rowRoles.size() - 1; inner > 0; --inner) {
    Role axis = rowRoles[inner], outer = rowRoles[inner - 1];
    Idx &extent = problem.axes[axis.getAxis()].output;
    Idx count = problem.getOutputExtent(outer);
    // A shorter phase masks its last pixel along each axis.
    if (!extent.isConstant() || !rowExtents[inner].is(extent.getMin()) ||
        !llvm::all_of(views, [&](const View *view) {
          return isNested(view->strides[outer], view->strides[axis], extent);
        }))
      continue;
    extent *= count;
    rowExtents[inner] *= rowExtents[inner - 1];
    for (View *view : views)
      view->strides[outer] = 0;
    rowRoles.erase(rowRoles.begin() + inner - 1);
    rowExtents.erase(rowExtents.begin() + inner - 1);
  }
}

void OutputMap::chooseVectors() {
  Idx period = 0;
  if (alongRows) {
    role = rowRoles.back();
    period = rowExtents.back();
    if (role.isAxis() && unfolding.unfolds(role.getAxis()))
      period = 1;
  } else if (!unfolding.isIdentity()) {
    role = unfolding.digits.back().role;
    period = unfolding.digits.back().extent;
  }
  width = getVectorWidth(problem.output, role, problem.getOutputExtent(role));
  width = getPowerOfTwoFactor(period, std::min(width, kGroupRows));
  if (role.isAxis())
    width =
        getPowerOfTwoFactor(unfolding.getOutput(role.getAxis(), 0, {}), width);
}

bool OutputMap::dependsOnRow(const View &view) const {
  return llvm::any_of(rowRoles,
                      [&](Role row) { return !view.strides[row].is(0); });
}

bool OutputMap::isMisaligned() const {
  constexpr int64_t longLine = 256;
  bool isFlat = plan.input->getRun(1) == kBlockRows;
  return alongRows && width == 1 && isFlat && unfolding.isIdentity() &&
         problem.output.strides[role].is(1) &&
         rowExtents.back().getMax() >= longLine;
}

ByRole OutputMap::placeColumn(OutputRun &run, Idx column) const {
  Idx k = tile.firstColumn + takeDigit(column, plan.schedule.k);
  Idx g = tile.firstGroup + (plan.schedule.g > 1 ? column : 0);
  run.isInside = run.isInside && g < problem.g && k < tile.problem.k;
  ByRole digits = unfolding.isIdentity() ? ByRole().with(Role::k(), k)
                                         : unfolding.splitColumn(k);
  run.start[Role::g()] = g;
  run.start[Role::k()] = digits[Role::k()];
  return digits;
}

OutputRun OutputMap::locateColumns(Idx column, int64_t count) const {
  OutputRun run{{}, Role::k(), count, true};
  placeColumn(run, column);
  return run;
}

OutputRun OutputMap::locateColumn(Idx own, int64_t offset) const {
  OutputRun run = locateColumns(own + offset, 1);
  ArrayRef<RoleDigit> digits = unfolding.digits;
  if (plan.schedule.g > 1 || digits.empty() || digits[0].role != Role::k())
    return run;
  int64_t period = 1;
  for (RoleDigit digit : digits.drop_front())
    period *= digit.extent;
  // Columns that are whole channels apart share an address. LLVM sees that only
  // in a shift, and would otherwise hoist and spill an address for each.
  if (!llvm::isPowerOf2_64(period))
    run.start[Role::k()] =
        (tile.firstColumn + own + offset % period) / period + offset / period;
  return run;
}

OutputRun OutputMap::locate(Idx row, Idx column) const {
  OutputRun run{{}, role, width, true};
  ByRole digits = placeColumn(run, column);
  SmallVector<Idx> place =
      plan.input->locatePixel(tile, row, rowExtents, run.isInside);
  for (auto [along, index] : llvm::zip_equal(rowRoles, place)) {
    run.start[along] = along.isAxis()
                           ? unfolding.getOutput(along.getAxis(), index, digits)
                           : index;
    run.isInside = run.isInside &&
                   inRange(run.start[along], problem.getOutputExtent(along));
  }
  return run;
}
