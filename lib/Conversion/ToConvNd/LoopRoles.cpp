// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Reads layouts and a window from the indexing maps of a linalg op.

#include "LoopRoles.h"

#include "mlir/IR/AffineExprVisitor.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Diagnostics.h"

using namespace mlir;
using namespace mlir::convnd;

namespace {
class Matcher {
public:
  Matcher(Location loc, AffineMap input, AffineMap filter, AffineMap result,
          ArrayRef<int64_t> extents)
      : loc(loc), input(input), filter(filter), result(result),
        extents(extents), loopRoles(extents.size()) {}

  FailureOr<LoopRoles> run();

private:
  bool isFree(Role role) const { return !llvm::is_contained(loopRoles, role); }
  LogicalResult matchInputDim(AffineExpr expr);
  LogicalResult matchAxis(ArrayRef<unsigned> loops, ArrayRef<int64_t> factors);
  LogicalResult matchRemainingLoop(unsigned loop);

  Location loc;
  AffineMap input, filter, result;
  ArrayRef<int64_t> extents;
  SmallVector<std::optional<Role>> loopRoles;
  LoopRoles roles;
};
} // namespace

/// Matches `o*stride + t*dilation + offset`; either loop may be missing.
LogicalResult Matcher::matchAxis(ArrayRef<unsigned> loops,
                                 ArrayRef<int64_t> factors) {
  if (roles.axes.size() == kMaxAxes)
    return emitError(loc) << "it has more than " << kMaxAxes << " axes";
  Role role = Role::axis(roles.axes.size());
  WindowAxis &axis = roles.axes.emplace_back();
  axis.padLow = -factors.back();
  std::array<bool, 2> seen = {false, false};
  for (unsigned loop : loops) {
    bool isTap = filter.isFunctionOfDim(loop);
    int64_t factor = factors[loop];
    if (isTap == result.isFunctionOfDim(loop) ||
        std::exchange(seen[isTap], true) ||
        (factor < 0 && (!isTap || ShapedType::isDynamic(extents[loop]))))
      return emitError(loc, "an index of the input is not of the form "
                            "output * stride + tap * dilation");
    loopRoles[loop] = role;
    (isTap ? axis.dilation : axis.stride) = std::abs(factor);
    if (factor < 0) {
      axis.reversed = true;
      axis.padLow -= factor * (extents[loop] - 1);
    }
  }
  roles.input.push_back(role);
  return success();
}

LogicalResult Matcher::matchInputDim(AffineExpr expr) {
  SimpleAffineExprFlattener flattener(extents.size(), /*numSymbols=*/0);
  if (!expr.isPureAffine() || failed(flattener.walkPostOrder(expr)) ||
      flattener.numLocals != 0)
    return emitError(loc, "an index of the input is not linear in the loops");
  ArrayRef<int64_t> factors = flattener.operandExprStack.back();
  SmallVector<unsigned> loops;
  for (unsigned loop : llvm::seq(input.getNumDims())) {
    bool isIdle = extents[loop] == 1 && !filter.isFunctionOfDim(loop) &&
                  !result.isFunctionOfDim(loop);
    if (factors[loop] == 0 || isIdle)
      continue;
    if (loopRoles[loop])
      return emitError(loc, "a loop indexes two dimensions of the input");
    loops.push_back(loop);
  }
  if (!isa<AffineDimExpr>(expr) || loops.empty())
    return matchAxis(loops, factors);

  // A second batch or channel loop is an axis with one tap or one window.
  bool inFilter = filter.isFunctionOfDim(loops[0]);
  bool inResult = result.isFunctionOfDim(loops[0]);
  Role role = inFilter && inResult ? Role::g()
              : inFilter           ? Role::c()
                                   : Role::n();
  if (!isFree(role) && role == Role::g())
    return emitError(loc, "more than one loop runs over groups");
  if (!isFree(role) || (!inFilter && !inResult))
    return matchAxis(loops, factors);
  if (role == Role::g())
    roles.groups = extents[loops[0]];
  loopRoles[loops[0]] = role;
  roles.input.push_back(role);
  return success();
}

/// Matches a loop that does not index the input.
LogicalResult Matcher::matchRemainingLoop(unsigned loop) {
  bool inFilter = filter.isFunctionOfDim(loop);
  bool inResult = result.isFunctionOfDim(loop);
  if (inFilter && inResult && isFree(Role::k())) {
    loopRoles[loop] = Role::k();
    return success();
  }
  if (extents[loop] != 1 || roles.axes.size() == kMaxAxes)
    return emitError(loc) << "loop " << loop << " has no role in a convolution";
  if (!inFilter && !inResult)
    return success();

  // Any spare role will do for a dimension of extent 1.
  for (Role role : {Role::g(), inFilter ? Role::c() : Role::n()}) {
    if (isFree(role) &&
        (role == Role::g() ? roles.groups == 1 : inFilter != inResult)) {
      loopRoles[loop] = role;
      return success();
    }
  }
  loopRoles[loop] = Role::axis(roles.axes.size());
  roles.axes.emplace_back();
  return success();
}

FailureOr<LoopRoles> Matcher::run() {
  if (!filter.isProjectedPermutation() || !result.isProjectedPermutation())
    return emitError(loc, "the filter or the result is not indexed by loops");
  for (AffineExpr expr : input.getResults())
    if (failed(matchInputDim(expr)))
      return failure();
  if (ShapedType::isDynamic(roles.groups))
    return emitError(loc, "the number of groups is dynamic");

  // A real `k` must not lose its role to a loop of extent 1.
  for (bool isUnit : {false, true})
    for (auto [loop, extent] : llvm::enumerate(extents))
      if (!loopRoles[loop] && (extent == 1) == isUnit &&
          failed(matchRemainingLoop(loop)))
        return failure();
  for (auto [map, dims] :
       {std::pair(filter, &roles.filter), std::pair(result, &roles.result)})
    for (unsigned dim : llvm::seq(map.getNumResults()))
      dims->push_back(loopRoles[map.getDimPosition(dim)].value_or(Role::n()));
  return roles;
}

FailureOr<LoopRoles> LoopRoles::infer(Location loc, AffineMap input,
                                      AffineMap filter, AffineMap result,
                                      ArrayRef<int64_t> extents) {
  return Matcher(loc, input, filter, result, extents).run();
}
