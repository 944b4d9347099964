// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// The gradients of convnd.pool and convnd.resize.

#include "ConvNd/Dialect/IR/Shapes.h"
#include "ConvNd/Dialect/IR/SpatialOps.h"
#include "Windows.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::convnd;

static OpFoldResult getSize(ImplicitLocOpBuilder &b, Value tensor,
                            LayoutAttr layout, Role role) {
  return reifyExtent(b, b.getLoc(), tensor, layout, role, /*groups=*/1);
}

/// The element of a tensor that lies at `axes`, with the batch
/// and channel of `indices`, which are those of a tensor of layout `from`.
static Expr read(ImplicitLocOpBuilder &b, Value tensor, LayoutAttr layout,
                 LayoutAttr from, ValueRange indices, ArrayRef<Expr> axes) {
  SmallVector<Value> at;
  for (LayoutDim dim : layout.getDims())
    at.push_back(dim.role.isAxis() ? axes[dim.role.getAxis()]
                                   : getRoleIndex(b, from, indices, dim.role));
  return {b, tensor::ExtractOp::create(b, tensor, at)};
}

//===----------------------------------------------------------------------===//
// Pool
//===----------------------------------------------------------------------===//

namespace {
/// Each window has a summary: how many taps it averages, or the number of its
/// first tap that holds the maximum.
class PoolRule {
public:
  PoolRule(Tape &tape, PoolOp op);

  Value buildGradient();

private:
  Value summarize(ImplicitLocOpBuilder &b, ValueRange indices, Exprs tap,
                  const Expr &summary);
  Value gather(ImplicitLocOpBuilder &b, ValueRange indices, Exprs tap,
               const Expr &sum);
  Expr getNumber(ImplicitLocOpBuilder &b, ArrayRef<Expr> tap);

  Tape &tape;
  PoolOp op;
  LayoutAttr from, to;
  bool isMax;
  SmallVector<WindowAxis> axes;
  SmallVector<OpFoldResult> inputs, windows, taps;
  Value summaries;
};
} // namespace

PoolRule::PoolRule(Tape &tape, PoolOp op)
    : tape(tape), op(op), from(op.getInputLayout()), to(op.getResultLayout()),
      isMax(op.getKind() == PoolKind::Max), axes(op.getWindow().getAxes()) {
  axes.resize(op.getNumAxes());
  for (unsigned i : llvm::seq(op.getNumAxes())) {
    inputs.push_back(getSize(tape.b, op.getInput(), from, Role::axis(i)));
    windows.push_back(getSize(tape.b, op, to, Role::axis(i)));
    taps.push_back(op.isGlobal() ? inputs.back()
                                 : tape.b.getIndexAttr(op.getTapsAttr()[i]));
  }
}

Expr PoolRule::getNumber(ImplicitLocOpBuilder &b, ArrayRef<Expr> tap) {
  Expr number = Expr::index(b, b.getIndexAttr(0));
  for (auto [t, extent] : llvm::zip_equal(tap, taps))
    number = number * Expr::index(b, extent) + t;
  return number.to(b.getI64Type());
}

Value PoolRule::summarize(ImplicitLocOpBuilder &b, ValueRange indices,
                          Exprs tap, const Expr &summary) {
  Expr counts = getTrue(b);
  Exprs at;
  for (auto [i, axis] : llvm::enumerate(axes)) {
    Expr position =
        axis.getPosition(getRoleIndex(b, to, indices, Role::axis(i)), tap[i]);
    Expr extent = Expr::index(b, inputs[i]);
    at.push_back(clamp(position, 0, extent - 1));
    counts = counts & (op.getCountPadding() ? position < extent + axis.padHigh
                                            : position == at.back());
  }
  if (!isMax)
    return summary + select(counts, summary.like(1), 0);
  Expr x = read(b, op.getInput(), from, to, indices, at);
  Expr y(b, tensor::ExtractOp::create(b, op.getResult(), indices));
  Expr wins = counts & ((x == y) | (x != x));
  return minimum(summary, select(wins, getNumber(b, tap), INT64_MAX));
}

Value PoolRule::gather(ImplicitLocOpBuilder &b, ValueRange indices, Exprs tap,
                       const Expr &sum) {
  Expr meets = getTrue(b);
  Exprs at;
  for (auto [i, axis] : llvm::enumerate(axes)) {
    Expr index = getRoleIndex(b, from, indices, Role::axis(i));
    if (op.isGlobal())
      tap.push_back(index);
    auto [o, exists] =
        findWindow(axis, index, tap[i], Expr::index(b, windows[i]));
    at.push_back(o);
    meets = meets & exists;
  }
  Type type = sum.getElementType();
  Expr dy = read(b, tape.get(op), to, from, indices, at).to(type);
  Expr summary = read(b, summaries, to, from, indices, at);
  if (isMax)
    return sum + select(meets & (summary == getNumber(b, tap)), dy, 0);
  return sum + select(meets, dy / summary.to(type), 0);
}

Value PoolRule::buildGradient() {
  ImplicitLocOpBuilder &b = tape.b;
  Value start =
      arith::ConstantIntOp::create(b, isMax ? INT64_MAX : 0, /*width=*/64);
  summaries = buildOverTaps(
      b, buildFilled(b, tape.buildEmptyLike(op, start.getType()), start), taps,
      [&](auto &&...args) { return summarize(args...); });
  // Under a global window, an element's position is its one tap.
  return buildOverTaps(
      b, tape.buildZerosLike(op.getInput(), op.getComputeType()),
      ArrayRef(taps).take_front(op.isGlobal() ? 0 : taps.size()),
      [&](auto &&...args) { return gather(args...); });
}

//===----------------------------------------------------------------------===//
// Resize
//===----------------------------------------------------------------------===//

/// The `[input, output]` weights of one axis, which are what resizing an
/// identity matrix gives.
static Value buildWeights(ImplicitLocOpBuilder &b, ResizeOp op, unsigned axis) {
  Role role = Role::axis(axis);
  OpFoldResult input = getSize(b, op.getInput(), op.getInputLayout(), role);
  OpFoldResult output = getSize(b, op, op.getResultLayout(), role);
  Type type = op.getComputeType();
  Value identity = buildTabulated(
      b, tensor::EmptyOp::create(b, {input, input}, type),
      [&](ImplicitLocOpBuilder &body, ValueRange at) {
        return select(Expr(body, at[0]) == Expr(body, at[1]),
                      Expr(body, buildConstant(body, type, 1)), 0);
      });

  ResizeOp::Properties clauses = op.getProperties();
  auto layout = LayoutAttr::get(b.getContext(), {Role::c(), Role::axis(0)});
  clauses.setInputLayout(layout);
  clauses.setResultLayout(layout);
  SmallVector<Value> operands = {identity};
  SmallVector<int64_t> shape = {
      cast<ShapedType>(identity.getType()).getDimSize(0),
      op.getResultExtent(role)};
  if (op.getScales()) {
    clauses.setScales(b.getDenseF64ArrayAttr(op.getScalesAttr()[axis]));
  } else {
    clauses.setStaticExtents(b.getDenseI64ArrayAttr(shape[1]));
    if (ShapedType::isDynamic(shape[1]))
      operands.push_back(Expr::index(b, output));
  }
  return ResizeOp::create(b, TypeRange(RankedTensorType::get(shape, type)),
                          operands, clauses);
}

/// Gives a tensor another layout, in which it has the same extents.
static Value relayout(ImplicitLocOpBuilder &b, Value tensor, LayoutAttr from,
                      LayoutAttr to) {
  if (from == to)
    return tensor;
  SmallVector<OpFoldResult> sizes;
  for (LayoutDim dim : to.getDims())
    sizes.push_back(getSize(b, tensor, from, dim.role));
  SmallVector<AffineExpr> exprs;
  for (LayoutDim dim : from.getDims()) {
    std::optional<unsigned> loop = to.find(dim.role);
    exprs.push_back(loop ? b.getAffineDimExpr(*loop)
                         : b.getAffineConstantExpr(0));
  }
  return buildMapped(
      b, tensor::EmptyOp::create(b, sizes, getElementTypeOrSelf(tensor)),
      tensor, AffineMap::get(to.size(), 0, exprs, b.getContext()),
      [](ImplicitLocOpBuilder &, ValueRange x) { return x[0]; });
}

static Value buildGradient(Tape &tape, ResizeOp op) {
  ImplicitLocOpBuilder &b = tape.b;
  SmallVector<LayoutDim> roles = {Role::n()};
  for (unsigned axis : llvm::seq(op.getNumAxes()))
    roles.push_back(Role::axis(axis));
  roles.push_back(Role::c());
  auto layout = LayoutAttr::get(b.getContext(), roles);
  Value gradient = buildCastElements(
      b, relayout(b, tape.get(op), op.getResultLayout(), layout),
      op.getComputeType());

  for (unsigned axis : llvm::seq(op.getNumAxes())) {
    unsigned dim = axis + 1, rank = roles.size();
    Value weights = buildWeights(b, op, axis);
    SmallVector<OpFoldResult> sizes = tape.getSizes(gradient);
    sizes[dim] = tape.getSizes(weights).front();
    // The last loop runs over the outputs.
    AffineMap loops = b.getMultiDimIdentityMap(rank + 1),
              kept = loops.getSliceMap(0, rank);
    gradient = buildReduced(
        b,
        tape.buildZerosLike(
            tensor::EmptyOp::create(b, sizes, op.getComputeType())),
        {gradient, weights},
        {kept.dropResult(dim).insertResult(loops.getResult(rank), dim),
         loops.getSubMap({dim, rank}), kept},
        [](ImplicitLocOpBuilder &body, ValueRange x) {
          return Expr(body, x[2]) + Expr(body, x[0]) * Expr(body, x[1]);
        });
  }
  return relayout(b, gradient, layout, op.getInputLayout());
}

LogicalResult convnd::differentiateSpatialOp(Tape &tape, Operation *op) {
  if (auto pool = dyn_cast<PoolOp>(op))
    tape.add(pool.getInput(), PoolRule(tape, pool).buildGradient());
  else if (auto resize = dyn_cast<ResizeOp>(op))
    tape.add(resize.getInput(), buildGradient(tape, resize));
  else
    return reportNoRule(op);
  return success();
}
