// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// A tile of a pool is a pool of the halo, cut from the input with its padding,
// since a window's padding is static.

#include "Tile.h"

#include "ConvNd/Dialect/ConvNd/IR/Shapes.h"
#include "ConvNd/Dialect/ConvNd/Utils/Generic.h"
#include "ConvNd/Dialect/ConvNd/Utils/Window.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::convnd;

/// The averages of a tile whose windows do not all count every tap. How many
/// one does depends on where the tile is, which no clause of a pool can say.
static Operation *buildAverages(ImplicitLocOpBuilder &b, PoolOp op, Value halo,
                                LayoutAttr layout, ArrayRef<Halo> halos,
                                ArrayRef<OpFoldResult> sizes) {
  LayoutAttr to = op.getResultLayout();
  ArrayRef<WindowAxis> axes = op.getWindow().getAxes();
  AffineMap loops = b.getMultiDimIdentityMap(to.size() + axes.size());
  auto indices = llvm::map_to_vector(layout.getDims(), [&](LayoutDim dim) {
    std::optional<unsigned> loop = to.find(dim.role);
    AffineExpr index =
        loop ? loops.getResult(*loop) : b.getAffineConstantExpr(0);
    if (!dim.role.isAxis())
      return index;
    const WindowAxis &axis = axes[dim.role.getAxis()];
    return index * axis.stride +
           loops.getResult(to.size() + dim.role.getAxis()) * axis.dilation;
  });
  auto read = AffineMap::get(loops.getNumDims(), 0, indices, b.getContext());
  AffineMap kept = loops.getSliceMap(0, to.size());

  Type type = op.getComputeType();
  Value zeros = buildFilled(b, tensor::EmptyOp::create(b, sizes, type),
                            buildConstant(b, type, 0));
  // As in linalg's own pooling ops, this operand only gives the loop bounds.
  Value window =
      tensor::EmptyOp::create(b, op.getTapsAttr().asArrayRef(), type);
  auto add = [&](ImplicitLocOpBuilder &body,
                 ValueRange x) -> SmallVector<Value> {
    SmallVector<Value> at = buildLoopIndices(body, loops.getNumDims());
    Expr count(body, buildConstant(body, type, 1));
    for (auto [axis, part] : llvm::zip_equal(axes, halos)) {
      Expr position = Expr::index(body, part.positions.offset) +
                      Expr(body, at[to.size() + part.axis]) * axis.dilation;
      if (std::optional<unsigned> loop = to.find(Role::axis(part.axis)))
        position = position + Expr(body, at[*loop]) * axis.stride;
      Expr end = Expr::index(body, part.extent);
      count = select(op.getCountPadding() ? position < end + axis.padHigh
                                          : (position >= 0) & (position < end),
                     count, 0);
    }
    return {Expr(body, x[2]) + Expr(body, buildCast(body, x[0], type)),
            Expr(body, x[3]) + count};
  };
  ValueRange totals =
      buildGeneric(b, {halo, window}, {zeros, zeros},
                   {read, loops.getMinorSubMap(axes.size()), kept, kept}, add);
  Type element = op.getType().getElementType();
  AffineMap identity = b.getMultiDimIdentityMap(to.size());
  return buildMapped(b, tensor::EmptyOp::create(b, sizes, element), totals,
                     {identity, identity},
                     [&](ImplicitLocOpBuilder &body, ValueRange x) {
                       return buildCast(body,
                                        Expr(body, x[0]) /
                                            maximum(Expr(body, x[1]), 1),
                                        element);
                     })
      .getDefiningOp();
}

TilingResult convnd::tilePool(OpBuilder &builder, PoolOp op,
                              ArrayRef<OpFoldResult> offsets,
                              ArrayRef<OpFoldResult> sizes) {
  Tile tile(builder, op.getLoc(), /*groups=*/1);
  ImplicitLocOpBuilder &b = tile.b;
  SmallVector<Span> outputs(op.getNumAxes(),
                            {b.getIndexAttr(0), b.getIndexAttr(1)});
  bool cutsAxes = false;
  for (auto [dim, offset, size] :
       llvm::zip_equal(op.getResultLayout().getDims(), offsets, sizes)) {
    Span span{offset, size};
    if (!dim.role.isAxis()) {
      tile[dim.role] = span;
      continue;
    }
    outputs[dim.role.getAxis()] = span;
    cutsAxes |=
        !op.isGlobal() && !span.covers(op.reifyResultExtent(b, dim.role));
  }

  Value input = op.getInput();
  LayoutAttr layout = op.getInputLayout();
  PoolOp::Properties clauses = op.getProperties();
  SmallVector<WindowAxis> axes(op.getWindow().getAxes());
  SmallVector<Halo> halos;
  // `ceil_mode` holds for all axes, so one that is cut takes the others along.
  for (unsigned number : llvm::seq(cutsAxes ? op.getNumAxes() : 0)) {
    WindowAxis &axis = axes[number];
    tile.name(Role::axis(number), input, layout);
    Expr reach = (tile.index(outputs[number].size) - 1) * axis.stride +
                 axis.getSpan(op.getTapsAttr()[number]);
    halos.push_back(
        {number,
         reifyExtent(b, b.getLoc(), input, layout, Role::axis(number),
                     /*groups=*/1),
         {Tile::fold(tile.index(outputs[number].offset) * axis.stride -
                     axis.padLow),
          Tile::fold(reach)},
         axis.padLow > 0 || axis.padHigh > 0 || op.getCeilMode()});
    axis = {axis.stride, axis.dilation};
    clauses.setCeilMode(nullptr);
  }
  bool isMax = op.getKind() == PoolKind::Max;
  Type element = getElementTypeOrSelf(input);
  Value halo = tile.sliceAndPad(input, layout, halos, [&] {
    return isMax ? buildLeast(b, element) : buildConstant(b, element, 0);
  });

  SmallVector<OpFoldResult> starts(sizes.size(), b.getIndexAttr(0));
  if (!isMax && llvm::any_of(halos, std::mem_fn(&Halo::isPadded)) &&
      (op.getCeilMode() || !op.getCountPadding()))
    return tile.finish(buildAverages(b, op, halo, layout, halos, sizes), starts,
                       sizes);
  clauses.setInputLayout(layout);
  clauses.setWindow(WindowAttr::get(b.getContext(), axes));
  Type type = op.getType().clone(decomposeMixedValues(sizes).first);
  Operation *tiled = PoolOp::create(b, TypeRange(type), halo, clauses);
  tiled->setDiscardableAttrs(op->getDiscardableAttrDictionary());
  return tile.finish(tiled, starts, sizes);
}
