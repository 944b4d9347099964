// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Several roles as one side of a matrix.

#include "Space.h"

using namespace mlir;
using namespace mlir::convnd;
using namespace mlir::convnd::gpugen;
using namespace mlir::convnd::gpugen::staged;

/// Leaves out the roles of extent 1, but not all roles.
static Space getSpace(ArrayRef<Role> roles, function_ref<Idx(Role)> getExtent) {
  Space space;
  for (Role role : roles) {
    if (getExtent(role).is(1) && (role != roles.back() || !space.roles.empty()))
      continue;
    space.roles.push_back(role);
    space.extents.push_back(getExtent(role));
  }
  return space;
}

Space Space::ofOutputs(const Problem &problem, ArrayRef<Role> roles) {
  return getSpace(roles,
                  [&](Role role) { return problem.getOutputExtent(role); });
}

Space Space::ofTerms(const Problem &problem, ArrayRef<Role> roles) {
  return getSpace(roles, [&](Role role) {
    return role.isAxis() ? problem.axes[role.getAxis()].filter : problem.c;
  });
}

Space::Place Space::locate(Idx tile, int64_t tileSize, Idx index,
                           int64_t width) const {
  Place place{{}, true};
  SmallVector<Idx> digits;
  if (isTiledBy(tileSize) && !overhangs) {
    // Then the divisions are the same for the whole block.
    SmallVector<Idx> counts = extents;
    counts.back() = counts.back() / tileSize;
    int shift = isInnermostSlowest;
    std::rotate(counts.begin(), counts.end() - shift, counts.end());
    digits = delinearize(tile, counts);
    std::rotate(digits.begin(), digits.begin() + shift, digits.end());
    digits.back() = digits.back() * tileSize + index;
  } else {
    Idx size = getSize(), linear = tile * tileSize + index;
    if (!size.isMultipleOf(tileSize) || overhangs) {
      place.isInside = linear < size;
      linear = minOf(linear, size - width).assume(0, Idx::kLimit);
    }
    digits = delinearize(linear, extents);
  }
  for (auto [role, digit] : llvm::zip_equal(roles, digits))
    place.coordinates[role] = digit;
  return place;
}
