// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// The rewrites of a problem that every CPU schedule goes by.

#include "Rewrite.h"

#include "ConvNd/Codegen/Common/Simplify.h"
#include "ConvNd/Dialect/ConvNd/IR/Ops.h"

using namespace mlir;
using namespace mlir::convnd;

/// Whether `outer` steps over just `extent` steps of `inner` in every view.
static bool isOneRun(ArrayRef<View *> views, Role outer, Role inner,
                     Idx extent) {
  return llvm::all_of(views, [&](const View *view) {
    return isNested(view->strides[outer], view->strides[inner], extent);
  });
}

/// Moves the axis before `number` into it, if both have only taps.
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
      !problem.k.isConstant() || problem.filterZeroPoint.view)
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

Problem cpu::describeProblem(Emitter &emitter, ImplicitGemmOp op) {
  Problem problem = Problem::get(emitter, op);
  if (problem.isRewritten)
    return problem;
  // That pays only where k alone would leave lanes idle.
  constexpr int64_t fewChannels = 16;
  for (unsigned number = problem.getNumAxes(); number-- > 0;)
    if (problem.k.getMax() < fewChannels)
      joinPhasesToChannels(problem, number);

  problem = simplify(std::move(problem));
  for (unsigned number = 1; number < problem.getNumAxes(); ++number)
    joinSums(problem, number);
  return problem;
}
