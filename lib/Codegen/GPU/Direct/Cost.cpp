// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Predicts the time of a direct kernel.

#include "Cost.h"
#include "../Access.h"
#include "../Instructions.h"
#include "ConvNd/Codegen/Common/Phase.h"
#include "ConvNd/Codegen/GPU/Coefficients.h"

#include <cmath>

using namespace mlir;
using namespace mlir::convnd;
using namespace mlir::convnd::gpugen;

DirectCost::DirectCost(const Problem &problem, const GPUTarget &target)
    : sizes(Workload::estimate(problem)), order(getThreadOrder(problem)),
      interleaved(getInterleavedRole(problem)), target(target),
      dense(selectPhase(problem, 0)),
      prologueOps(countPrologueInstructions(
          problem.prologue,
          target.coefficients->wgmma.prologueMathInstructions)),
      epilogueOps(
          countEpilogueInstructions(
              problem.epilogue, target.coefficients->wgmma.mathInstructions) +
          double(problem.combined.size()) *
              target.coefficients->wgmma.combineInstructions) {}

int64_t DirectCost::getExtent(Role role) const {
  if (role.isAxis())
    return sizes.axes[role.getAxis()].output;
  if (role == Role::n())
    return sizes.n;
  return role == Role::g() ? sizes.g : sizes.k;
}

DirectCost::Traffic DirectCost::getTraffic(const DirectSchedule &schedule,
                                           const View &view, const Spans &spans,
                                           bool slides) const {
  double elements = 1, width = 1;
  for (auto [role, span, extent] : spans) {
    elements *= double(span);
    if (span == 1 || !view.strides[role].is(1))
      continue;
    int64_t limit = getVectorWidth(view, role, extent);
    if (role != Role::c() && (slides || !role.isAxis()) &&
        schedule.getTile(role) < getExtent(role))
      limit = getPowerOfTwoFactor(schedule.getTile(role), limit);
    width = double(span) / double(llvm::divideCeil(span, limit));
  }

  // The lanes spread over the fastest roles, and so over cache lines.
  double bytes = width * double(view.getElementBytes()), lines = 1,
         lanes = kWarpLanes;
  if (interleaved && !view.strides[*interleaved].is(0)) {
    const Workload::Axis &last = sizes.axes.back();
    int64_t taps = schedule.getUnrolledTaps(sizes.axes.size() - 1,
                                            sizes.axes.size(), last.filter);
    int64_t step = interleaved->isAxis() ? taps * (slides ? last.dilation : 1)
                                         : schedule.c;
    bytes += (lanes - 1) * double(step * view.getElementBytes());
    lanes = 1;
  }
  for (Role role : llvm::reverse(order)) {
    int64_t tile = schedule.getTile(role);
    double count =
        std::min(lanes, double(llvm::divideCeil(getExtent(role), tile)));
    lanes /= count;
    if (role.isAxis())
      tile *= slides ? sizes.axes[role.getAxis()].stride : 0;
    double step = std::abs(double(view.strides[role].getOr(kTypicalStride))) *
                  double(tile) * double(view.getElementBytes());
    if (step >= std::max<double>(bytes, kLineBytes))
      lines *= count;
    else
      bytes += (count - 1) * step;
  }
  lines = std::min<double>(kWarpLanes, lines * std::ceil(bytes / kLineBytes));
  return {elements, elements / width, elements / width * lines};
}

DirectCost::Traffic DirectCost::getFilterTraffic(const DirectSchedule &schedule,
                                                 const Spans &spans) const {
  View filter = dense.filter;
  if (schedule.pack) {
    filter.offset = 0;
    filter.strides = {};
    int64_t stride = 1;
    for (Role role : llvm::reverse(order))
      if ((role == Role::g() || role == Role::k()) && getExtent(role) > 1)
        filter.strides[role] = std::exchange(stride, stride * getExtent(role));
  }
  return getTraffic(schedule, filter, spans, /*slides=*/false);
}

/// The registers that a sum takes, and the issue slots of its multiply-add.
static double countWords(const Problem &problem) {
  return problem.sumType.isF64() ? 2 : 1;
}

static bool isNarrow(const Problem &problem) {
  return problem.input.getElementBytes() < int64_t(sizeof(float));
}

/// A thread keeps its sums, a step's weights, and some of its inputs.
double DirectCost::countRegisters(const DirectSchedule &schedule,
                                  const Work &work,
                                  double inputsPerLoad) const {
  constexpr double addresses = 32, mostLoads = 24;
  double inputs = work.input.elements / 2;
  // After the loop, a batch of extras and further results takes their place.
  constexpr double batch = 16;
  double stored = std::min(1.0, batch / work.output.instructions) *
                  schedule.countSums() * sizes.epilogueBytes / sizeof(float);
  double operands =
      work.filter.elements + std::min(inputs, mostLoads * inputsPerLoad);
  double registers = addresses + countWords(dense) * schedule.countSums() +
                     std::max(countWords(dense) * operands, stored);
  registers += double(dense.prologueExtras.size() * schedule.g * schedule.c);
  // For AMD, LLVM starts nearly all of a step's loads before it uses any.
  if (target.isAMD())
    registers += std::max(work.input.instructions, inputs);
  return registers;
}

DirectCost::Work DirectCost::getWork(const DirectSchedule &schedule) const {
  Role n = Role::n(), g = Role::g(), k = Role::k(), c = Role::c();
  Spans inputs = {{n, schedule.n, dense.n}, {g, schedule.g, dense.g}};
  Spans outputs = inputs, weights = {{g, schedule.g, dense.g}};
  for (Spans *spans : {&inputs, &weights})
    spans->emplace_back(c, schedule.c, dense.c);
  for (Spans *spans : {&outputs, &weights})
    spans->emplace_back(k, schedule.k, dense.k);

  Work work{};
  work.products = schedule.countSums() * double(schedule.c);
  work.steps = double(llvm::divideCeil(sizes.c, schedule.c));
  for (auto [number, axis] : llvm::enumerate(sizes.axes)) {
    Role role = Role::axis(number);
    int64_t taps =
        schedule.getUnrolledTaps(number, sizes.axes.size(), axis.filter);
    int64_t tile = schedule.outputs[number];
    int64_t span = std::min(
        (tile - 1) * axis.stride + (taps - 1) * axis.dilation + 1, tile * taps);
    if (tile >= axis.output && taps == axis.filter)
      span = std::min(span, axis.input);
    inputs.emplace_back(role, span, dense.axes[number].input);
    weights.emplace_back(role, taps, dense.axes[number].filter);
    outputs.emplace_back(role, tile, dense.axes[number].output);
    work.products *= double(taps);
    work.steps *= double(llvm::divideCeil(axis.filter, taps));
  }
  work.input = getTraffic(schedule, dense.input, inputs, /*slides=*/true);
  work.filter = getFilterTraffic(schedule, weights);
  work.output = getTraffic(schedule, dense.output, outputs, /*slides=*/true);
  // Each lane then stores into another part, and fills no sector.
  if (interleaved)
    work.output.lines = kWarpLanes * work.output.instructions;
  work.registers = countRegisters(schedule, work, /*inputsPerLoad=*/1);
  // In a kernel without loops, ptxas starts many full vector loads early. If
  // the thread then overflows, it gets 32 registers and spills the rest.
  double width = work.input.elements / work.input.instructions;
  work.spills = target.computeCapability && work.steps == 1 &&
                !isNarrow(dense) &&
                width * double(dense.input.getElementBytes()) >= kVectorBytes &&
                countRegisters(schedule, work, width) > kMaxRegisters;
  work.threads = double(sizes.phases);
  for (Role role : order)
    work.threads *=
        double(llvm::divideCeil(getExtent(role), schedule.getTile(role)));
  return work;
}

double DirectCost::countResidentWarps(const Work &work) {
  // Each warp scheduler has a file of registers, with this many for a lane.
  constexpr double laneRegisters = 512, mostWarps = 64;
  return std::min(mostWarps,
                  kWarpSchedulers * std::floor(laneRegisters / work.registers));
}

double DirectCost::predict(const DirectSchedule &schedule,
                           const Work &work) const {
  const GPUCoefficients::Direct &chip = target.coefficients->direct;
  const Traffic &x = work.input, &w = work.filter, &y = work.output;
  double steps = work.steps / double(schedule.split);
  double warps = work.threads * double(schedule.split) / kWarpLanes /
                 double(target.multiprocessors);

  // Narrow elements are widened to 32 bits, unless prepacking has done that.
  double conversions =
      isNarrow(dense) ? x.elements + (schedule.pack ? 0 : w.elements) : 0;
  double perStep = work.products * countWords(dense) +
                   chip.loadInstructions * x.instructions + w.instructions +
                   chip.stepInstructions + conversions;
  if (dense.prologue)
    perStep += x.elements * (chip.prologueInstructions +
                             chip.prologueOpInstructions * prologueOps);
  // Large extras and further outputs move as the output does.
  double streams = sizes.epilogueBytes / double(dense.output.getElementBytes());
  double once = chip.setupInstructions +
                schedule.countSums() * (1 + epilogueOps) +
                chip.storeInstructions * y.instructions * (1 + streams);
  double instructions = once + steps * perStep;
  double issue = instructions / kWarpSchedulers;

  // L1 serves a line in a cycle.
  double thrashing = 1 + x.lines / x.instructions / chip.thrashingLines;
  double l1 = steps * (thrashing * x.lines + w.lines) +
              chip.storeCyclesPerLine * y.lines;

  double waits =
      steps * chip.loadLatencyCycles *
          (1 + x.instructions / chip.loadsInFlight) +
      chip.loadLatencyCycles * streams * y.instructions / chip.loadsInFlight;
  double waves = std::max(1.0, warps / countResidentWarps(work));
  double cycles =
      std::max({warps * issue, warps * l1, waves * (instructions + waits)}) +
      chip.overlapExposed * warps * (issue + l1);
  if (work.spills)
    cycles *= chip.spillFactor;
  cycles *= 1 + std::max(0.0, once + perStep - chip.cachedInstructions) /
                    chip.uncachedInstructions;

  // Computing and streaming overlap, though not perfectly.
  const GPUCoefficients::Device &whole = target.coefficients->device;
  // The combiners' parts are written, and read by another kernel.
  double parts = 2 * work.threads * double(schedule.g * schedule.k) *
                 double(dense.combined.size() * sizeof(float));
  double combine = parts ? whole.launchMicroseconds +
                               device::getStreamingTime(target, parts, parts)
                         : 0;
  return combine +
         std::hypot(
             cycles / whole.cyclesPerMicrosecond,
             device::getStreamingTime(target, sizes.bytes, sizes.bytes)) +
         whole.launchMicroseconds * double(1 + schedule.pack) +
         device::getCombineTime(target, sizes, schedule.split);
}

double DirectSchedule::predict(const Problem &problem,
                               const GPUTarget &target) const {
  DirectCost cost(problem, target);
  return cost.predict(*this, cost.getWork(*this));
}

double DirectSchedule::getFloor(double operations, const GPUTarget &target) {
  const GPUCoefficients &chip = *target.coefficients;
  return chip.device.launchMicroseconds +
         operations / (chip.direct.operationsPerCycle *
                       chip.device.cyclesPerMicrosecond *
                       double(target.multiprocessors));
}
