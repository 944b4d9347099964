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
  void emitBlock(const Nest &dense);
  void emit();

  Emitter &emitter;
  const Plan &plan;
  const Part &tile;
  const InputTile &input;
  const FilterSource &filter;
  const ResultTile &result;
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

void TilePass::emitBlock(const Nest &dense) {
  Part block = getPart(dense);
  Access elements = input.getAccess(dense);
  elements.offset = elements.getOffset(local);
  Idx ordinal = 0;
  for (Dim dim : plan.resultOrder)
    if (isOutputDim(dim))
      ordinal = ordinal * (plan.tile[dim] / plan.block[dim]) +
                local[dim] / plan.block[dim];
  Values sums = emitMicroKernel(emitter, plan, block, elements,
                                filter.getAccess(block, phases), ordinal);
  result.addBlock(block, local, phases, sums, isFirst, isLast);
}

void TilePass::emit() {
  Dims channels = {kGroupDim, kChannelDim};
  Dims outputs(llvm::make_filter_range(plan.resultOrder, isOutputDim));
  if (plan.channelsInner) {
    outputs.append(channels);
    channels.clear();
  }
  forBlocks(*tile.nest, channels, [&] {
    forPhases([&](const Nest &dense) {
      forBlocks(dense, outputs, [&] { emitBlock(dense); });
    });
    if (!plan.storesFromRegisters)
      emitter.when(isLast,
                   [&] { result.finishChannels(getPart(*tile.nest), local); });
  });
}

/// `origin` has the tile's outputs and channels; `phases`, the outer phases.
static void emitPasses(Emitter &emitter, const Plan &plan, const Nest &whole,
                     const FilterSource &filter, SmallVector<Idx> origin,
                     ArrayRef<Idx> phases) {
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
  forRange(emitter, passes, 1, [&](Idx pass) {
    for (auto [number, digit] : llvm::enumerate(delinearize(pass, passCounts)))
      origin[getTapDim(number)] = digit * plan.tile[getTapDim(number)];
    Part tile{&nest, origin};
    InputTile input(emitter, plan, tile);
    TilePass{emitter,
             plan,
             tile,
             input,
             filter,
             result,
             pass == 0,
             pass == passes - 1,
             SmallVector<Idx>(phases),
             SmallVector<Idx>(origin.size())}
        .emit();
  });
}

void cpu::emitTasks(Emitter &emitter, const Plan &plan, const Nest &nest,
function_ref<void(SmallVector<Idx>, ArrayRef<Idx>)> emitTask) {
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
    forTasks(emitter, counts, isWorthThreads(*plan.geometry),
             [&](ArrayRef<Idx> digits) {
               SmallVector<Idx> origin(plan.block.size());
               for (auto [dim, digit] : llvm::zip(order, digits))
                 origin[dim] = digit * plan.tile[dim];
               emitTask(origin, digits.drop_front(order.size()));
});
});
}

void cpu::emitDirect(Emitter &emitter, const Plan &plan, const Nest &nest) {
FilterSource filter(emitter, plan, nest);
filter.emitPackKernel(emitter);
emitTasks(emitter, plan, nest, [&](SmallVector<Idx> origin, ArrayRef<Idx> phases) {
emitPasses(emitter, plan, nest, filter, std::move(origin), phases);
});
filter.release(emitter);
}
