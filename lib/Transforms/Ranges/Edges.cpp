// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Pads a chunk where it meets an end of its signal.

#include "Edges.h"

#include "ConvNd/Dialect/ConvNd/IR/Ops.h"
#include "ConvNd/Dialect/ConvNd/IR/SpatialOps.h"
#include "ConvNd/Dialect/ConvNd/Utils/Generic.h"
#include "ConvNd/Dialect/ConvNd/Utils/Window.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::convnd;

/// Takes the elements of the inputs, and the position of the signal's start.
using EdgeFn = function_ref<Value(ImplicitLocOpBuilder &, ValueRange, Expr)>;

/// Further than any padding reaches, and within the 32 bits of a shader.
static constexpr int64_t kFarAway = 1 << 24;

/// Maps `inputs`, which have the shape of `dest`.
static Value buildAtEdges(ImplicitLocOpBuilder &b, Value dest,
                          SmallVector<Value> inputs,
                          std::optional<unsigned> batchDim, const Edges &edges,
                          EdgeFn element) {
  AffineMap identity =
      b.getMultiDimIdentityMap(cast<ShapedType>(dest.getType()).getRank());
  SmallVector<AffineMap> maps(inputs.size(), identity);
  if (edges.frames) {
    inputs.push_back(edges.frames);
    maps.push_back(AffineMap::get(identity.getNumDims(), 0,
                                  batchDim ? identity.getResult(*batchDim)
                                           : b.getAffineConstantExpr(0)));
  }
  return buildMapped(
      b, dest, inputs, maps, [&](ImplicitLocOpBuilder &body, ValueRange x) {
        return element(body, x,
                       edges.frames
                           ? Expr(body, x.back()).to(body.getIndexType()) *
                                 -edges.rate
                           : Expr::index(body, body.getIndexAttr(-kFarAway)));
      });
}

static Value buildEmptyLike(ImplicitLocOpBuilder &b, Value tensor) {
  return tensor::EmptyOp::create(b,
                                 tensor::getMixedSizes(b, b.getLoc(), tensor),
                                 getElementTypeOrSelf(tensor));
}

static Expr getPosition(ImplicitLocOpBuilder &b, unsigned dim, Interval range) {
  return Expr(b, linalg::IndexOp::create(b, dim)) + range.begin;
}

static Expr isInside(const Expr &position, const Expr &start, Value end) {
  Expr inside = position >= start;
  return end ? inside & (position < Expr(position.getBuilder(), end)) : inside;
}

Value convnd::buildPaddingValue(ImplicitLocOpBuilder &b, Operation *op) {
  if (auto pad = dyn_cast<tensor::PadOp>(op)) {
    Value value = pad.getConstantPaddingValue();
    return pad->isAncestor(value.getParentBlock()->getParentOp())
               ? b.clone(*value.getDefiningOp())->getResult(0)
               : value;
  }
  Type element = getElementTypeOrSelf(op->getOperand(0));
  if (auto conv = dyn_cast<ConvOp>(op)) {
    FloatAttr value = conv.getWindow().getPaddingValue();
    return buildConstant(b, element,
                         value ? value.getValueAsDouble()
                               : conv.getStaticInputZeroPoint());
  }
  return cast<PoolOp>(op).getKind() == PoolKind::Max
             ? buildLeast(b, element)
             : buildConstant(b, element, 0);
}

Value convnd::fillOutside(ImplicitLocOpBuilder &b, const Part &part,
                          std::optional<unsigned> batchDim, const Edges &edges,
                          Value padding) {
  return buildAtEdges(
      b, buildEmptyLike(b, part.tensor), {part.tensor}, batchDim, edges,
      [&](ImplicitLocOpBuilder &body, ValueRange x, Expr start) -> Value {
        Expr position = getPosition(body, part.dim, part.range);
        return arith::SelectOp::create(
            body, isInside(position, start, edges.end), x[0], padding);
      });
}

Value convnd::gatherPadded(ImplicitLocOpBuilder &b, const Part &part,
                           std::optional<unsigned> batchDim, const Edges &edges,
                           const WindowAxis &window, Interval positions,
                           OpFoldResult size) {
  SmallVector<OpFoldResult> sizes =
      tensor::getMixedSizes(b, b.getLoc(), part.tensor);
  OpFoldResult held = std::exchange(sizes[part.dim], size);
  Value dest =
      tensor::EmptyOp::create(b, sizes, getElementTypeOrSelf(part.tensor));
  return buildAtEdges(
      b, dest, {}, batchDim, edges,
      [&](ImplicitLocOpBuilder &body, ValueRange, Expr start) -> Value {
        SmallVector<Value> at = buildLoopIndices(body, int64_t(sizes.size()));
        Expr end = edges.end ? Expr(body, edges.end)
                             : Expr::index(body, held) + kFarAway;
        Expr element = getSourceIndex(window,
                                      getPosition(body, part.dim, positions) -
                                          start * window.inputRepeat,
                                      maximum(end - start, 1));
        // Results that stand for nothing may ask for any element.
        at[part.dim] = clamp(element + start - part.range.begin, 0,
                             Expr::index(body, held) - 1);
        return tensor::ExtractOp::create(body, part.tensor, at);
      });
}

Value convnd::averageInside(ImplicitLocOpBuilder &b, const Part &averages,
                            std::optional<unsigned> batchDim,
                            const Edges &edges, const AxisRead &read) {
  auto pool = cast<PoolOp>(read.operand->getOwner());
  Type wide = pool.getComputeType();
  const WindowAxis &window = read.window;
  return buildAtEdges(
      b, buildEmptyLike(b, averages.tensor), {averages.tensor}, batchDim, edges,
      [&](ImplicitLocOpBuilder &body, ValueRange x, Expr start) -> Value {
        Value end = edges.end;
        if (pool.getCountPadding()) {
          start = start - window.padLow;
          end = end ? Value(Expr(body, end) + window.padHigh) : end;
        }
        Expr output = getPosition(body, averages.dim, averages.range);
        Expr count(body, buildConstant(body, wide, 0));
        for (int64_t tap : llvm::seq(read.taps)) {
          Expr position = window.getPosition(output, output.like(tap));
          count = select(isInside(position, start, end), count + 1, count);
        }
        return buildCast(body,
                         Expr(body, buildCast(body, x[0], wide)) *
                             (Expr(double(read.taps)) / maximum(count, 1)),
                         x[0].getType());
      });
}
