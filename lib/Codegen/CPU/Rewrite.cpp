// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// The rewrites of a problem that the CPU's schedules go by.

#include "Rewrite.h"
#include "Conv/Kernel.h"
#include "Pair/Bands.h"

#include "ConvNd/Codegen/CPU/Schedule.h"
#include "ConvNd/Codegen/Common/ScheduleParameters.h"
#include "ConvNd/Codegen/Common/Simplify.h"
#include "ConvNd/Codegen/Common/Unfuse.h"
#include "ConvNd/Dialect/ConvNd/IR/PairOp.h"

using namespace mlir;
using namespace mlir::convnd;
using namespace mlir::convnd::cpu;

/// Whether `outer` steps over just `extent` steps of `inner` in every view.
static bool isOneRun(ArrayRef<View *> views, Role outer, Role inner,
                     Idx extent) {
  return llvm::all_of(views, [&](const View *view) {
    return isNested(view->strides[outer], view->strides[inner], extent);
  });
}

/// Merges the axis before `number` into it, if both have a single output and
/// their taps are one run in memory. Unlike `simplify`, this takes windows that
/// leave input unread, and keeps the axes' numbers, which schedules name.
static void joinSums(Problem &problem, unsigned number) {
  Axis &outer = problem.axes[number - 1], &inner = problem.axes[number];
  auto isSum = [](const Axis &axis) {
    return axis.isPlain() && axis.isStatic() && axis.output.is(1) &&
           axis.dilation == 1 && axis.padLow.is(0) && axis.maxOverhang <= 0;
  };
  Role outerRole = Role::axis(number - 1);
  if (!isSum(outer) || !isSum(inner) || problem.prologue ||
      !isOneRun({&problem.input, &problem.filter}, outerRole,
                Role::axis(number), inner.filter))
    return;
  inner.input = inner.filter *= outer.filter;
  inner.maxOverhang = 0;
  outer = Axis();
  problem.input.strides[outerRole] = problem.filter.strides[outerRole] = 0;
}

/// Where windows of a transposed axis do not overlap, each phase has one tap of
/// its own, and so is as good as another output channel. This is the one
/// unfolding that needs neither a copy of the filter nor another way to store.
static void joinPhasesToChannels(Problem &problem, unsigned number) {
  Axis &axis = problem.axes[number];
  Role role = Role::axis(number);
  int64_t phases = axis.inputDilation;
  if (phases == 1 || axis.stride != 1 || axis.dilation != 1 ||
      !axis.filter.is(phases) || !axis.padLow.is(phases - 1) ||
      !axis.isStatic() || !axis.output.is(axis.input.getMin() * phases) ||
      !problem.k.isConstant() || problem.filterZeroPoint.view ||
      problem.combiner)
    return;
  // Phase p meets the tap that is p from the last.
  View filter = problem.filter;
  filter.offset += filter.strides[role] * (phases - 1);
  filter.strides[role] = -filter.strides[role];
  SmallVector<View *> views = problem.getOutputViews();
  views.push_back(&filter);
  if (!problem.k.is(1) && !isOneRun(views, role, Role::k(), problem.k))
    return;
  for (View *view : views) {
    if (problem.k.is(1))
      view->strides[Role::k()] = view->strides[role];
    view->strides[role] *= view == &filter ? 0 : phases;
  }
  problem.filter = filter;
  problem.k *= phases;
  axis = Axis{axis.input, 1, axis.input};
}

Problem cpu::describeProblem(Emitter &emitter, ImplicitGemmOp op,
                             const Setting &setting) {
  Problem problem = Problem::get(emitter, op);
  if (problem.isRewritten || setting.band)
    return problem;
  // Phases become channels only where k alone would leave vector lanes idle.
  constexpr int64_t fewChannels = 16;
  for (unsigned number = problem.getNumAxes(); number-- > 0;)
    if (problem.k.getMax() < fewChannels)
      joinPhasesToChannels(problem, number);

  problem = simplify(std::move(problem));
  for (unsigned number = 1; number < problem.getNumAxes(); ++number)
    joinSums(problem, number);
  return problem;
}

/// Has the kernel write partial results, if its plan shares sums or totals
/// among tasks.
static ImplicitGemmOp shareOut(Emitter &emitter, ImplicitGemmOp op,
                               const Plan &plan, const Nest &nest) {
  if (op.hasCombiner())
    return combineInParts(emitter, op, countCombinedParts(plan, nest));
  if (plan.split == 1)
    return op;
  // Each part of split-K needs a pass, or it would never write its sums.
  return splitReduction(emitter, op,
                        minOf(product(countPasses(plan, nest)), plan.split)
                            .assume(1, plan.split));
}

static LogicalResult rewriteLayer(ImplicitGemmOp op, const Setting &setting) {
  if (op.isRewritten())
    return success();
  if (op.hasEmptyResult()) {
    replaceGemm(op, [&](Emitter &emitter) { return unfuse(emitter, op); });
    op.erase();
    return success();
  }
  auto ranked = rankSchedules(op, op.getScheduleAttr(), setting);
  if (!ranked)
    return reportIllegal(op.getLoc(), op.getScheduleAttr(), ranked.takeError());
  ScheduleAttr schedule = ranked->front().schedule;
  op.setScheduleAttr(schedule);
  replaceGemm(op, [&](Emitter &emitter) {
    return unfuse(emitter, op, getFusion(schedule));
  });
  replaceGemm(op, [&](Emitter &emitter) {
    return describeProblem(emitter, op, setting).build(emitter, op);
  });
  LogicalResult result = success();
  replaceGemm(op, [&](Emitter &emitter) {
    Layer layer(emitter, op, setting);
    FailureOr<Plan> plan = layer.getPlan();
    result = plan;
    return succeeded(plan) ? shareOut(emitter, op, *plan, layer.nest) : op;
  });
  return result;
}

LogicalResult convnd::rewriteForCPU(ImplicitGemmOp op, const CPUTarget &target,
                                    bool fastMath) {
  if (failed(Problem::check(op)))
    return failure();
  llvm::Expected<std::optional<Bands>> bands =
      Bands::ofLeader(op, op.getScheduleAttr(), target);
  if (!bands)
    return reportIllegal(op.getLoc(), op.getScheduleAttr(), bands.takeError());
  if (!*bands)
    return rewriteLayer(op, {target, fastMath});
  auto second = dyn_cast<ImplicitGemmOp>(op->getNextNode());
  if (second &&
      failed(rewriteLayer(second, {target, fastMath, (*bands)->follower})))
    return failure();
  return rewriteLayer(op, {target, fastMath, (*bands)->leader});
}
