// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// The loops around the micro-kernel: tasks, passes, channels, phases, outputs.

#include "Kernel.h"
#include "CostModel.h"
#include "Loops.h"

#include "ConvNd/Codegen/Phase.h"

using namespace mlir;
using namespace mlir::convnd;
using namespace mlir::convnd::cpu;

namespace {
/// One pass of one task. `local` and `phases` track the loops being emitted.
struct TilePass {
  Part getPart(const Nest &nest) const;
  void forBlocks(const Nest &nest, ArrayRef<Dim> dims,
                 function_ref<void()> body);
  void forPhases(function_ref<void(const Nest &)> body);
  Turn getTurn(ArrayRef<Dim> dims) const;
  void emitBlock(const Nest &dense);
  void emit();

  Emitter &emitter;
  const Plan &plan;
  const Part &tile;
  const InputTile &input;
  const FilterSource &filter;
  const ResultTile &result;
  const std::optional<BoxPrefetch> &nextInput;
  Cond isFirst, isLast;
  SmallVector<Idx> phases, local;
};
} // namespace

Part TilePass::getPart(const Nest &nest) const {
  Part part{&nest, tile.origin};
  for (Dim dim : plan.resultOrder) {
    int64_t last =
        (nest.extents[dim].getMax() - 1) / plan.block[dim] * plan.block[dim];
    part.origin[dim] = (part.origin[dim] + local[dim]).assume(0, last);
  }
  return part;
}

void TilePass::forBlocks(const Nest &nest, ArrayRef<Dim> dims,
                         function_ref<void()> body) {
  if (dims.empty())
    return body();
  Dim dim = dims.front();
  Idx size = Part{&nest, tile.origin}.getSize(dim, plan.tile[dim]);
  forRange(emitter, size, plan.block[dim], [&](Idx start) {
    local[dim] = start;
    forBlocks(nest, dims.drop_front(), body);
    local[dim] = 0;
  });
}

void TilePass::forPhases(function_ref<void(const Nest &)> body) {
  SmallVector<Idx> counts;
  for (const AxisPlan &axis : plan.axes)
    counts.push_back(axis.phases);
  forTasks(emitter, counts, /*threaded=*/false, [&](ArrayRef<Idx> inner) {
    SmallVector<std::optional<Idx>> digits(inner.begin(), inner.end());
    for (auto [number, axis] : llvm::enumerate(plan.axes))
      if (axis.phases > 1)
        phases[number] = inner[number];
    body(tile.nest->selectPhases(digits));
  });
}

Turn TilePass::getTurn(ArrayRef<Dim> dims) const {
  Turn turn{0, 1};
  for (Dim dim : dims) {
    // A dynamic extent may fill only a small part of the tile.
    Idx size = plan.geometry->isDynamic(dim)
                   ? maxOf(tile.getSize(dim, plan.tile[dim]), 1)
                   : plan.tile[dim];
    Idx blocks = ceilDiv(size, plan.block[dim]);
    turn = {turn.number * blocks + local[dim] / plan.block[dim],
            turn.count * blocks};
  }
  return turn;
}

void TilePass::emitBlock(const Nest &dense) {
  Part block = getPart(dense);
  Access elements = input.getAccess(dense);
  elements.offset = elements.getOffset(local);
  Dims outputs(llvm::make_filter_range(plan.resultOrder, isOutputDim));
  Values sums =
      emitMicroKernel(emitter, plan, block, elements,
                      filter.getAccess(block, phases), getTurn(outputs));
  result.addBlock(block, local, phases, sums, isFirst, isLast);
}

void TilePass::emit() {
  Dims channels = {kGroupDim, kChannelDim};
  Dims outputs(llvm::make_filter_range(plan.resultOrder, isOutputDim));
  if (plan.channelsInner) {
    outputs.append(channels);
    channels.clear();
  }
  Dims all = channels;
  all.append(outputs);
  forBlocks(*tile.nest, channels, [&] {
    std::optional<BoxPrefetch> results;
    if (plan.prefetch && !plan.storesFromRegisters)
      results = getResultPrefetch(plan, getPart(*tile.nest));
    auto fetch = [&](const BoxPrefetch &box, ArrayRef<Dim> dims) {
      Turn turn = getTurn(dims);
      box.emitSlice(emitter, turn.number, turn.count.getMax());
    };
    forPhases([&](const Nest &dense) {
      forBlocks(dense, outputs, [&] {
        if (nextInput)
          fetch(*nextInput, all);
        if (results)
          emitter.when(isLast, [&] { fetch(*results, outputs); });
        emitBlock(dense);
      });
    });
    if (!plan.storesFromRegisters)
      emitter.when(isLast,
                   [&] { result.finishChannels(getPart(*tile.nest), local); });
  });
}

static void emitPasses(Emitter &emitter, const Plan &plan, const Nest &whole,
                       const FilterSource &filter, const Task &task,
                       const Task &next) {
  ArrayRef<Idx> phases = task.phases;
  SmallVector<std::optional<Idx>> digits(phases.size());
  SmallVector<Idx> passCounts;
  for (auto [number, axis] : llvm::enumerate(plan.axes)) {
    if (axis.phases == 1)
      digits[number] = phases[number];
    // An empty sum still takes one pass, which writes its result.
    Dim dim = getTapDim(number);
    passCounts.push_back(maxOf(ceilDiv(whole.extents[dim], plan.tile[dim]), 1));
  }
  Nest nest = whole.selectPhases(digits);
  ResultTile result(emitter, plan, nest.problem.sumType);
  Idx passes = product(passCounts);
  auto addTaps = [&](Part &tile, Idx pass) {
    for (auto [number, digit] : llvm::enumerate(delinearize(pass, passCounts)))
      tile.origin[getTapDim(number)] = digit * plan.tile[getTapDim(number)];
  };
  forRange(emitter, passes, 1, [&](Idx pass) {
    Part tile{&nest, task.origin}, ahead = tile;
    addTaps(tile, pass);
    Cond isLast = pass == passes - 1;
    std::optional<BoxPrefetch> prefetch;
    if (plan.prefetch) {
      for (Dim dim : plan.resultOrder)
        ahead.origin[dim] = select(isLast, next.origin[dim], task.origin[dim]);
      addTaps(ahead, select(isLast, 0, pass + 1));
      prefetch = getInputPrefetch(plan, ahead);
    }
    InputTile input(emitter, plan, tile);
    TilePass{emitter,
             plan,
             tile,
             input,
             filter,
             result,
             prefetch,
             pass == 0,
             isLast,
             task.phases,
             SmallVector<Idx>(tile.origin.size())}
        .emit();
  });
}

void cpu::emitTasks(Emitter &emitter, const Plan &plan, const Nest &nest,
                    function_ref<void(const Task &, const Task &)> emitTask) {
  // Tasks follow the result's order, but for the operand that should stay in
  // cache. Outer phases vary fastest, as they share their input.
  Dims order = plan.resultOrder;
  llvm::erase(order, kChannelDim);
  if (isFilterStationary(*plan.geometry)) {
    llvm::erase(order, kGroupDim);
    order.insert(order.begin(), {kGroupDim, kChannelDim});
  } else {
    order.push_back(kChannelDim);
  }

  emitKernel(emitter, "conv", [&] {
    SmallVector<Idx> counts;
    for (Dim dim : order)
      counts.push_back(ceilDiv(nest.extents[dim], plan.tile[dim]));
    for (auto [axis, axisPlan] : llvm::zip_equal(nest.axes, plan.axes))
      counts.push_back(axisPlan.phases > 1 ? 1 : getNumPhases(axis));
    auto describe = [&](Idx number) {
      SmallVector<Idx> digits = delinearize(number, counts);
      Task task{SmallVector<Idx>(plan.block.size()),
                to_vector(llvm::drop_begin(digits, order.size()))};
      for (auto [dim, digit] : llvm::zip(order, digits))
        task.origin[dim] = digit * plan.tile[dim];
      return task;
    };
    Idx total = product(counts);
    forTasks(emitter, total, isWorthThreads(*plan.geometry),
             [&](ArrayRef<Idx> number) {
               Task task = describe(number[0]);
               emitTask(task, plan.prefetch
                                  ? describe(minOf(number[0] + 1, total - 1))
                                  : task);
             });
  });
}

void cpu::emitDirect(Emitter &emitter, const Plan &plan, const Nest &nest) {
  FilterSource filter(emitter, plan, nest);
  filter.emitPackKernel(emitter);
  emitTasks(emitter, plan, nest, [&](const Task &task, const Task &next) {
    emitPasses(emitter, plan, nest, filter, task, next);
  });
  filter.release(emitter);
}
