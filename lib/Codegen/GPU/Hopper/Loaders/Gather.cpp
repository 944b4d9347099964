// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Fills a stage's input with the producer's own threads.

#include "Gather.h"

#include "../../Access.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace mlir::convnd;
using namespace mlir::convnd::gpugen;

llvm::Expected<GatherPlan> gpugen::planGather(const Planner &planner,
                                              const WgmmaPlan &plan) {
  constexpr int64_t addressRegisters = 32, slotRegisters = 6, mostTeams = 4;
  const Problem &problem = planner.folded.shape;
  Role last = Role::axis(problem.getNumAxes() - 1);
  GatherPlan gather;
  if (plan.elementBytes == 2 &&
      getVectorWidth(problem.input, last, problem.axes.back().input) >= 2)
    gather.width = 2;
  plan.input->planSlots(gather);
  gather.allChannels = planner.sizes.g * planner.folded.usedChannels;
  gather.channels =
      plan.schedule.g * plan.slices * kSliceBytes / plan.elementBytes;

  int64_t most = (plan.producerRegisters - addressRegisters) /
                 (gather.channels + slotRegisters);
  if (most < 1)
    return illegal(
        "a gathering thread would hold {0} channels; the limit is {1}",
        gather.channels,
        std::max<int64_t>(
            plan.producerRegisters - addressRegisters - slotRegisters, 0));
  // Several small stages are in flight at once, each with its own team. A wait
  // tells only one lap of the ring from the next, so no team may skip a lap.
  gather.teams = mostTeams;
  while (gather.teams > 1 &&
         (gather.slots * gather.teams > most * kWarpgroupThreads ||
          2 * plan.stages % gather.teams || gather.teams > plan.stages))
    gather.teams /= 2;
  int64_t passes =
      llvm::divideCeilSigned(gather.slots * gather.teams, kWarpgroupThreads);
  gather.batch =
      llvm::divideCeilSigned(passes, llvm::divideCeilSigned(passes, most));
  return gather;
}

void GatherLoader::addPosition(Slot &slot, Role role, Idx position) const {
  const Problem &problem = tile.problem;
  Idx extent = role.isAxis() ? problem.axes[role.getAxis()].input : problem.n;
  slot.isReal = slot.isReal && inRange(position, extent);
  slot.source += position * problem.input.strides[role];
}

/// A vector of the slot's pixels for each channel.
Values GatherLoader::read(const Slot &slot) const {
  const View &input = tile.problem.input;
  Idx stride = getChannelStride(input), first = tile.getFirstChannel(step);
  Idx start = input.offset + slot.source + first * stride;
  start = start.assume(0, start.getMax());
  // So many channels are all there or all missing, and share one test.
  int64_t together =
      getPowerOfTwoFactor(gather.allChannels, kVectorBytes / plan.elementBytes);
  Values channels;
  for (int64_t channel = 0; channel < gather.channels; ++channel) {
    int64_t tested = channel - channel % together;
    channels.push_back(
        load(emitter, {input.buffer, start + stride * channel, 1, gather.width},
             slot.isReal && first + tested < gather.allChannels));
  }
  return channels;
}

/// Exchanges a pair of 16-bit elements where `condition` holds, by one
/// rotation.
static Value swapIf(Emitter &emitter, Cond condition, Value pair) {
  Value word = LLVM::BitcastOp::create(emitter, emitter.getI32Type(), pair);
  word = LLVM::FshlOp::create(emitter, word, word,
                              asI32(emitter, select(condition, 16, 0)));
  return LLVM::BitcastOp::create(emitter, pair.getType(), word);
}

void GatherLoader::write(const Slot &slot, ValueRange channels,
                         Idx stage) const {
  SmallVector<Values, 2> pixels(gather.width);
  for (Value channel : channels) {
    if (!slot.isSwapped.isFalse())
      channel = swapIf(emitter, slot.isSwapped, channel);
    for (auto [lane, pixel] : llvm::enumerate(pixels))
      pixel.push_back(getLane(emitter, channel, int64_t(lane)));
  }

  int64_t perVector = kVectorBytes / plan.elementBytes;
  for (int64_t turn = 0; turn < gather.width; ++turn) {
    const Line &line = slot.lines[turn];
    ValueRange elements = pixels[turn];
    emitter.when(line.exists, [&] {
      for (int64_t first = 0; first < gather.channels; first += perVector)
        shared.write(pack(emitter, elements.slice(first, perVector)),
                     {stage, line.matrix, line.row, first});
    });
  }
}

void GatherLoader::forEachBatch(function_ref<void(Cond)> body) {
  emitter.loop(0, gather.slots, gather.batch * gather.getTeamThreads(),
               [&](Idx first) {
                 firstSlot = first;
                 body(first == 0);
               });
}

Values GatherLoader::fetch() {
  Values fetched;
  slots.clear();
  for (int64_t pass = 0; pass < gather.batch; ++pass) {
    Idx index = firstSlot + (member + pass * gather.getTeamThreads());
    Cond exists = index < gather.slots;
    Slot &slot = slots.emplace_back(locate(minOf(index, gather.slots - 1)));
    slot.isReal = slot.isReal && exists;
    for (Line &line : slot.lines)
      line.exists = line.exists && exists;
    fetched.append(read(slot));
  }
  return fetched;
}

void GatherLoader::deposit(ValueRange fetched, Idx stage) {
  for (auto [pass, slot] : llvm::enumerate(slots))
    write(slot, fetched.slice(pass * gather.channels, gather.channels), stage);
}
