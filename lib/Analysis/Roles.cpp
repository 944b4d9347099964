// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Layouts and windows as atoms.

#include "Roles.h"

using namespace mlir;
using namespace mlir::convnd;

RoleView::RoleView(Decomposer &d, Value value, LayoutAttr layout,
                   const Atom *groups)
    : d(d), view(d.getView(value)), layout(layout), extents(d.index(1)) {
  extents[Role::g()] = groups;
  for (auto [dim, size] : llvm::zip(layout.getDims(), view.shape)) {
    extents[dim.role] = dim.grouped ? d.div(size, groups) : size;
    if (dim.grouped)
      d.require(d.mod(size, groups), Equal, 0,
                "has a dimension that is not a multiple of the groups: {0} "
                "elements are left over");
  }
}

const Atom *RoleView::read(const RoleAtoms &at, const Atom *guard) const {
  Atoms coordinates;
  for (LayoutDim dim : layout.getDims()) {
    const Atom *group = dim.grouped ? at[Role::g()] : d.index(0);
    coordinates.push_back(d.add(d.mul(group, extents[dim.role]), at[dim.role]));
  }
  return view.read(coordinates, guard);
}

RoleResult::RoleResult(Decomposer &d, LayoutAttr layout,
                       const RoleAtoms &extents)
    : d(d), at(d.index(0)) {
  SmallVector<Role> roles;
  for (LayoutDim dim : layout.getDims()) {
    if (dim.grouped)
      roles.push_back(Role::g());
    roles.push_back(dim.role);
    shape.push_back(d.mul(dim.grouped ? extents[Role::g()] : d.index(1),
                          extents[dim.role]));
  }
  for (Role role : roles)
    split.push_back(extents[role]);
  for (auto [role, position] : llvm::zip(roles, d.positions(split)))
    at[role] = position;

  SmallVector<Role> all = {Role::n(), Role::g(), Role::c(), Role::k()};
  for (unsigned axis : llvm::seq(kMaxAxes))
    all.push_back(Role::axis(axis));
  for (Role role : all)
    if (!llvm::is_contained(roles, role))
      d.require(extents[role], Equal, 1,
                "leaves a role of extent {0} out of its result");
}

AtomView RoleResult::write(const Atom *element,
                           ArrayRef<const Atom *> reduction) const {
  return d.reshape(d.write(split, element, reduction), shape);
}

const Atom *convnd::getExpandedExtent(Decomposer &d, const WindowAxis &axis,
                                      const Atom *input) {
  return d.sub(d.mul(input, axis.inputRepeat * axis.inputDilation),
               axis.inputDilation - 1);
}

const Atom *convnd::getSlack(Decomposer &d, const WindowAxis &axis,
                             const Atom *input, const Atom *filter) {
  return d.sub(d.add(getExpandedExtent(d, axis, input),
                     axis.padLow + axis.padHigh + axis.dilation - 1),
               d.mul(filter, axis.dilation));
}

/// Whether some window may reach outside the input.
static bool mayLeave(Decomposer &d, const WindowAxis &axis,
                     const AxisExtents &extents) {
  if (axis.padLow > 0 || axis.padHigh > 0)
    return true;
  const Atom *slack = getSlack(d, axis, extents.input, extents.filter);
  return extents.output != d.add(d.div(slack, axis.stride), 1);
}

/// Folds a position outside [0, length) back into it.
static const Atom *foldBack(Decomposer &d, PaddingMode mode,
                            const Atom *position, const Atom *length) {
  d.require(length, Greater, 0, "pads an empty input with its own elements");
  const Atom *last = d.sub(length, 1);
  if (mode == PaddingMode::Replicate)
    return d.max(d.min(position, last), 0);
  if (mode == PaddingMode::Circular)
    return d.mod(position, length);
  const Atom *period = d.max(d.mul(last, 2), 1);
  const Atom *phase = d.mod(position, period);
  return d.min(phase, d.sub(period, phase));
}

Tap convnd::slide(Decomposer &d, const WindowAxis &axis,
                  const AxisExtents &extents, const Atom *o, const Atom *t) {
  if (axis.reversed)
    t = d.sub(d.sub(extents.filter, 1), t);
  const Atom *position =
      d.window(o, axis.stride, t, axis.dilation, -axis.padLow);
  const Atom *length = getExpandedExtent(d, axis, extents.input);
  const Atom *inside = d.boolean(true);
  if (mayLeave(d, axis, extents)) {
    if (axis.mode == PaddingMode::Constant)
      inside = d.inside(position, length);
    else
      position = foldBack(d, axis.mode, position, length);
  }
  return {d.div(position, axis.inputDilation * axis.inputRepeat),
          d.all({inside, d.multiple(position, axis.inputDilation)})};
}
