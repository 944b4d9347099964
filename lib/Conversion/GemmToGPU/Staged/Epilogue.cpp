// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Finishes a thread's sums and stores them from its registers.

#include "Epilogue.h"

#include "../Access.h"
#include "ConvNd/Codegen/Elements.h"

using namespace mlir;
using namespace mlir::convnd;
using namespace mlir::convnd::gpugen;
using namespace mlir::convnd::gpugen::staged;

/// Makes pixels the rows.
static void transpose(ThreadSums &held) {
  std::swap(held.origin.row, held.origin.column);
  std::swap(held.runs.row, held.runs.column);
  for (auto &[point, sum] : held.sums)
    std::swap(point.row, point.column);
}

void staged::storeSums(Emitter &emitter, const Plan &plan,
                       const Problem &problem, const BlockTile &tile,
                       ThreadSums held) {
  if (plan.swaps)
    transpose(held);
  Space pixels = plan.getRows(plan.input, problem);
  bool alongPixels = problem.output.strides[pixels.roles.back()].is(1);
  Role role = alongPixels ? pixels.roles.back() : Role::k();
  int64_t width = std::min(
      alongPixels ? held.runs.row : held.runs.column,
      getVectorWidth(problem.output, role, problem.getOutputExtent(role)));

  // Each pixel, or run of pixels, is then located once.
  int64_t pixelRun = alongPixels ? width : 1;
  llvm::sort(held.sums, [&](const auto &a, const auto &b) {
    return std::tuple(a.first.row / pixelRun, a.first.column, a.first.row) <
           std::tuple(b.first.row / pixelRun, b.first.column, b.first.row);
  });
  Values sums = llvm::to_vector(llvm::make_second_range(held.sums));
  Idx firstChannel = tile.channels * plan.filter.rows + held.origin.column;

  // Extras are read ahead of a pixel's stores, which they may not pass.
  for (size_t next = 0; next < sums.size();) {
    int64_t row = held.sums[next].first.row;
    Space::Place pixel = pixels.locate(tile.pixels, plan.input.rows,
                                       held.origin.row + row, pixelRun);
    pixel.coordinates[Role::g()] = tile.group;
    SmallVector<std::pair<OutputRun, Values>, 0> finished;
    for (; next < sums.size() && held.sums[next].first.row == row;
         next += width) {
      Idx channel = firstChannel + held.sums[next].first.column;
      OutputRun run{pixel.coordinates.with(Role::k(), channel), role, width,
                    pixel.isInside && channel < problem.k};
      Value vector = pack(emitter, ValueRange(sums).slice(next, width));
      finished.emplace_back(run,
                            emitEpilogue(emitter, problem, vector,
                                         run.loadExtras(emitter, problem)));
    }
    for (auto &[run, elements] : finished)
      run.store(emitter, problem, elements);
  }
}
