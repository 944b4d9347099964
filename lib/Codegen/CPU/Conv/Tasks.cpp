// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Numbers the tiles of a convolution, and shares them among threads.

#include "../Loops.h"
#include "../Planning/CostModel.h"
#include "Kernel.h"

#include "ConvNd/Codegen/Common/Phase.h"

using namespace mlir;
using namespace mlir::convnd;
using namespace mlir::convnd::cpu;

SmallVector<Idx> cpu::countOuterPhases(const Plan &plan, const Nest &nest) {
  SmallVector<Idx> counts;
  for (auto [axis, axisPlan] : llvm::zip_equal(nest.axes, plan.axes))
    counts.push_back(axisPlan.phases > 1 ? 1 : getNumPhases(axis));
  return counts;
}

/// The tiles along each dimension of `getTileOrder`, within one band if this is
/// a pair. The phases that have tasks of their own come last, as they share
/// their input.
static SmallVector<Idx> getTileCounts(const Plan &plan, const Nest &nest) {
  SmallVector<Idx> counts;
  for (Dim dim : getTileOrder(plan))
    counts.push_back(plan.geometry->isBanded(dim)
                         ? 1
                         : ceilDiv(nest.extents[dim], plan.tile[dim]));
  counts.append(countOuterPhases(plan, nest));
  return counts;
}

SmallVector<Idx> cpu::countPasses(const Plan &plan, const Nest &nest) {
  SmallVector<Idx> counts;
  // An empty sum still takes one pass, which writes its result.
  for (unsigned number = 0; number < plan.axes.size(); ++number) {
    Dim dim = getTapDim(number);
    counts.push_back(maxOf(ceilDiv(nest.extents[dim], plan.tile[dim]), 1));
  }
  return counts;
}

/// Tasks are numbered by their part of split-K, then by tile.
static Task describeTask(const Plan &plan, const Nest &nest, Idx number) {
  SmallVector<Idx> counts = getTileCounts(plan, nest);
  Task task{SmallVector<Idx>(plan.block.size()), {}, 0};
  if (nest.problem.partials) {
    SmallVector<Idx> halves =
        delinearize(number, {nest.problem.getNumParts(), product(counts)});
    task.part = halves[0];
    number = halves[1];
  }
  Dims order = getTileOrder(plan);
  SmallVector<Idx> digits = delinearize(number, counts);
  for (auto [dim, digit] : llvm::zip(order, digits))
    task.origin[dim] = digit * plan.tile[dim];
  task.phases = to_vector(llvm::drop_begin(digits, order.size()));
  return task;
}

Nest cpu::selectOuterPhases(const Plan &plan, const Nest &nest,
                            const Task &task) {
  SmallVector<std::optional<Idx>> digits(task.phases.size());
  for (auto [number, axis] : llvm::enumerate(plan.axes))
    if (axis.phases == 1)
      digits[number] = task.phases[number];
  return Nest(nest.problem.selectPart(task.part)).selectPhases(digits);
}

void cpu::withTasks(Emitter &emitter, const Plan &plan, const Nest &nest,
                    KernelFn emitLoop) {
  auto withFamily = plan.winograd ? withWinogradTasks : withDirectTasks;
  withFamily(emitter, plan, nest, [&](TaskFn emitResults) {
    emitLoop([&](const Nest &placed, const Task &task, const Task &next) {
      emitResults(placed, task, next);
      if (placed.problem.combiner)
        emitTileTotals(emitter, plan, placed, task);
    });
  });
}

static void emitTasks(Emitter &emitter, const Plan &plan, const Nest &nest,
                      ArrayRef<Idx> corner, bool threaded, TaskFn emitTask) {
  Idx total = product(getTileCounts(plan, nest)) * nest.problem.getNumParts();
  auto describe = [&](Idx number) {
    Task task = describeTask(plan, nest, number);
    for (auto [axis, origin] : llvm::enumerate(corner))
      task.origin[getOutputDim(axis)] = origin;
    return task;
  };
  forTasks(emitter, total, threaded, [&](ArrayRef<Idx> number) {
    Task task = describe(number[0]);
    emitTask(nest, task,
             plan.looksAhead() ? describe(minOf(number[0] + 1, total - 1))
                               : task);
  });
}

void cpu::emitConvolution(Emitter &emitter, const Plan &plan,
                          const Nest &nest) {
  withTasks(emitter, plan, nest, [&](TaskFn emitTask) {
    emitKernel(emitter, "conv", [&] {
      if (plan.amx)
        requestTiles(emitter);
      emitTasks(emitter, plan, nest, {}, isWorthThreads(*plan.geometry),
                emitTask);
    });
  });
}

void cpu::emitBand(Emitter &emitter, const Plan &plan, const Nest &nest,
                   ArrayRef<Idx> corner, TaskFn emitTask) {
  emitTasks(emitter, plan, nest, corner, /*threaded=*/false, emitTask);
}
