// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// The tiles of a wgmma kernel and the steps of each.

#include "Tiles.h"
#include "ConvNd/Codegen/Common/Phase.h"

using namespace mlir;
using namespace mlir::convnd;
using namespace mlir::convnd::gpugen;

Step Tile::getStep(Idx index) const {
  SmallVector<Idx> counts = stepDigits;
  Idx chunks = counts.pop_back_val();
  Step step{{}, 0};
  if (takesTapsFirst) {
    Idx taps = takeDigit(index, maxOf(product(counts), 1));
    step.chunk = std::exchange(index, taps);
  } else {
    step.chunk = takeDigit(index, chunks);
  }
  SmallVector<Idx> digits = delinearize(index, counts);
  for (auto [axis, digit] : llvm::enumerate(digits))
    step.tap[Role::axis(axis)] = firstTaps[axis] + digit * tapsPerStep[axis];
  return step;
}

Idx Tile::getPosition(Role role, Idx output, const Step &step) const {
  return role.isAxis()
             ? problem.axes[role.getAxis()].getPosition(output, step.tap[role])
             : output;
}

Tiles::Tiles(const WgmmaPlan &plan, const Planner &planner,
             const Problem &problem)
    : planner(planner), problem(problem), phases(getNumPhases(problem)),
      plan(plan) {
  Problem largest = selectPhase(problem, 0);
  rowRoles.push_back(Role::n());
  for (unsigned axis = 0; axis < problem.getNumAxes(); ++axis)
    rowRoles.push_back(Role::axis(axis));
  for (Role role : rowRoles)
    pixels.push_back(largest.getOutputExtent(role));
  plan.input->arrangeRows(rowRoles, pixels);
  SmallVector<Idx> finished = pixels;
  if (!planner.window.empty())
    llvm::copy(problem.follower->problem.along(&Axis::output),
               finished.begin() + 1);
  rowTiles = plan.input->countTiles(finished);
}

Idx Tiles::getCount() const {
  return assumeNarrow(assumeNarrow(product(rowTiles)) * problem.getNumParts() *
                      (phases * plan.getNumFilterTiles()));
}

Tile Tiles::get(Idx index) const {
  Tile tile;
  tile.firstResidentTap = index % plan.getTilesInTurn() * problem.getNumTaps();
  tile.firstColumn = takeDigit(index, plan.columnTiles) * plan.schedule.k;
  tile.firstGroup = takeDigit(index, plan.groupTiles) * plan.schedule.g;
  Idx part = takeDigit(index, problem.getNumParts());
  Idx phase = takeDigit(index, phases);
  // Phases differ in length, so no block should always get the same one.
  phase = (phase + index) % phases;
  tile.problem = selectPhase(problem, phase);
  tile.target = selectPhase(planner.folded.stored, phase);
  tile.partial = selectPhase(planner.folded.stored.selectPart(part), phase);
  tile.isSplit = problem.isSplit();
  tile.rowTile = index;
  tile.phase = phase;

  plan.input->placeTile(tile, index, *this);
  findSteps(tile);
  std::tie(tile.begin, tile.end) =
      problem.getSteps(part, product(tile.stepDigits));
  return tile;
}

void Tiles::findSteps(Tile &tile) const {
  for (auto [number, axis] : llvm::enumerate(tile.problem.axes)) {
    int64_t taps = plan.input->getTapsPerStep(number);
    Idx first = 0, end = axis.filter;
    // TMA cannot see the border of an outer axis.
    if (number < planner.numOuterAxes ||
        plan.input->skipsTaps(number, axis.filter.getMax(),
                              axis.output.getOr(Idx::kLimit))) {
      auto [low, high] = plan.input->getOutputRange(tile, *this, number);
      first = maxOf(-floorDiv(axis.getPosition(high, 0), axis.dilation), 0);
      end = minOf(end, floorDiv(axis.input - 1 - axis.getPosition(low, 0),
                                axis.dilation) +
                           1);
    }
    tile.firstTaps.push_back(first);
    tile.tapsPerStep.push_back(taps);
    tile.stepDigits.push_back(ceilDiv(maxOf(end - first, 0), taps));
  }
  tile.stepDigits.push_back(plan.chunks);
  tile.channelsPerStep = plan.schedule.c;
  tile.takesTapsFirst = plan.takesTapsFirst();
}
