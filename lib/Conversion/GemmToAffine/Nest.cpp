// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Simplifies a problem and lists its dimensions.

#include "Nest.h"

#include "ConvNd/Codegen/Phase.h"
#include "ConvNd/Dialect/IR/Ops.h"

using namespace mlir;
using namespace mlir::convnd;
using namespace mlir::convnd::cpu;

Nest::Nest(Problem given) : problem(std::move(given)) {
  Axis batch, channels;
  batch.input = batch.output = problem.n;
  channels.input = channels.filter = problem.c;
  axes.push_back(batch);
  llvm::append_range(axes, problem.axes);
  axes.push_back(channels);

  extents = {problem.g, problem.k};
  for (const Axis &axis : axes)
    extents.append(
        {ceilDiv(axis.output, getNumPhases(axis)), getMaxPhaseTaps(axis)});
  input = getAccess(problem.input, /*isFilter=*/false);
  filter = getAccess(problem.filter, /*isFilter=*/true);
  result = getAccess(problem.output, /*isFilter=*/false);
  for (const View &extra : problem.extras)
    extras.push_back(getAccess(extra, /*isFilter=*/false));
}

Access Nest::getAccess(const View &view, bool isFilter) const {
  Access access{view.buffer, view.offset, SmallVector<Idx>(extents.size())};
  access.strides[kGroupDim] = view.strides[Role::g()];
  access.strides[kChannelDim] = view.strides[Role::k()];
  for (unsigned axis = 0; axis < axes.size(); ++axis) {
    Role role = axis == 0                 ? Role::n()
                : axis + 1 == axes.size() ? Role::c()
                                          : Role::axis(axis - 1);
    access.strides[isFilter ? getTapDim(axis) : getOutputDim(axis)] =
        view.strides[role];
  }
  return access;
}

Nest Nest::selectPhases(ArrayRef<std::optional<Idx>> digits) const {
  digits = digits.drop_front().drop_back();
  Problem selected = problem;
  for (auto [number, digit] : llvm::enumerate(digits)) {
    if (!digit || problem.axes[number].inputDilation == 1)
      continue;
    // Hides the other axes' input dilation from selectPhase.
    SmallVector<int64_t> hidden;
    for (auto [other, axis] : llvm::enumerate(selected.axes))
      hidden.push_back(other == number ? 1
                                       : std::exchange(axis.inputDilation, 1));
    selected = selectPhase(selected, *digit);
    for (auto [axis, spacing] : llvm::zip_equal(selected.axes, hidden))
      axis.inputDilation = spacing;
  }
  return Nest(std::move(selected));
}

static bool isStatic(const Axis &axis) {
  return axis.input.isConstant() && axis.filter.isConstant() &&
         axis.output.isConstant();
}

/// Drops the taps at either end that only ever meet padding.
static void trimTaps(Problem &problem, unsigned number) {
  Axis &axis = problem.axes[number];
  if (!axis.isPlain() || !isStatic(axis) || problem.paddingValue)
    return;
  Idx first =
      maxOf(-floorDiv(axis.getPosition(axis.output - 1, 0), axis.dilation), 0);
  Idx end = minOf(floorDiv(axis.input - 1 + axis.padLow, axis.dilation) + 1,
                  axis.filter);
  if (first.getMin() >= end.getMin())
    return;
  Idx &stride = problem.filter.strides[Role::axis(number)];
  problem.filter.offset += first * stride;
  axis.maxOverhang -= (axis.filter - end).getMin() * axis.dilation;
  axis.padLow = axis.padLow - first * axis.dilation;
  axis.filter = end - first;
  if (axis.filter.is(1))
    stride = 0;
}

/// Whether `outer` steps over just `extent` steps of `inner` in every view.
static bool isOneRun(ArrayRef<View *> views, Role outer, Role inner,
                     Idx extent) {
  return llvm::all_of(views, [&](const View *view) {
    Idx stride = view->strides[inner];
    return stride.isConstant() &&
           view->strides[outer].is(stride.getMin() * extent.getMin());
  });
}

/// Moves `outer` into `inner` if both are only outputs, or both only taps.
static void joinAxes(Problem &problem, Axis &outer, Role outerRole, Axis &inner,
                     Role innerRole) {
  if (!isStatic(outer) || !isStatic(inner))
    return;
  auto isSum = [](const Axis &axis) {
    return axis.isPlain() && axis.output.is(1) && axis.dilation == 1 &&
           axis.padLow.is(0) && axis.maxOverhang <= 0;
  };
  bool sums = isSum(outer) && isSum(inner);
  Idx Axis::*extent = sums ? &Axis::filter : &Axis::output;
  SmallVector<View *> views = {&problem.filter};
  if (!sums)
    views = problem.getOutputViews();
  views.push_back(&problem.input);
  if ((!sums && !(outer.isPointwise() && inner.isPointwise())) ||
      (inner.*extent).getMin() < 2 || (outer.*extent).getMin() < 2 ||
      !isOneRun(views, outerRole, innerRole, inner.*extent))
    return;
  inner.input = inner.*extent *= outer.*extent;
  inner.maxOverhang = 0;
  outer = Axis();
  for (View *view : views)
    view->strides[outerRole] = 0;
}

Nest cpu::describeNest(Emitter &emitter, ImplicitGemmOp op) {
  Problem problem = Problem::get(emitter, op);
  unsigned numAxes = problem.getNumAxes();
  for (unsigned number = 0; number < numAxes; ++number)
    trimTaps(problem, number);

  for (unsigned inner = numAxes; inner-- > 0;) {
    for (unsigned outer = inner; outer-- > 0;)
      joinAxes(problem, problem.axes[outer], Role::axis(outer),
               problem.axes[inner], Role::axis(inner));
    Axis batch;
    batch.input = batch.output = problem.n;
    joinAxes(problem, batch, Role::n(), problem.axes[inner], Role::axis(inner));
    problem.n = batch.output;
  }
  return Nest(std::move(problem));
}
