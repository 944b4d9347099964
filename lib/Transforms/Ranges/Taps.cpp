// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// One output of a short depthwise convolution, as an elementwise op.

#include "Taps.h"

#include "ConvNd/Dialect/ConvNd/IR/Ops.h"
#include "ConvNd/Dialect/ConvNd/Utils/Expr.h"
#include "ConvNd/Dialect/ConvNd/Utils/Generic.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::convnd;

/// Each element of the window is a buffer, which longer chunks must copy.
static constexpr int64_t kLongestWindow = 5;

bool convnd::hasSeparateTaps(const OpAxis &axis) {
  auto op = dyn_cast<ConvOp>(axis.op);
  if (!op)
    return false;
  const AxisRead &read = axis.reads[0];
  ConvLayoutAttr layout = op.getLayout();
  RankedTensorType filter = op.getFilter().getType();
  auto mergesBatch = [](LayoutAttr some) {
    return llvm::is_contained(some.getDims(),
                              LayoutDim(Role::n(), /*grouped=*/true));
  };
  return layout.getNumAxes() == 1 && layout.getResult().find(Role::g()) &&
         !mergesBatch(layout.getInput()) && !mergesBatch(layout.getResult()) &&
         layout.getInput().getDims()[read.dim] == Role::axis(0) &&
         isa<FloatType>(filter.getElementType()) && filter.hasStaticShape() &&
         filter.getNumElements() == op.getGroupCount() * read.taps &&
         read.taps > 1 && read.window.getSpan(read.taps) <= kLongestWindow &&
         read.window.stride == 1 && read.getExpansion() == 1;
}

Value convnd::takeElement(ImplicitLocOpBuilder &b, const Part &part,
                          int64_t position) {
  auto concat = part.tensor.getDefiningOp<tensor::ConcatOp>();
  if (concat && concat.getDim() == part.dim &&
      llvm::all_of(concat.getInputs(), [&](Value piece) {
        return getTensorExtent(piece, part.dim) == 1;
      }))
    return concat.getInputs()[position - part.range.begin];
  return part.crop(b, {position, position + 1}).tensor;
}

/// Reads a tensor at the roles of each output. Those that the result does not
/// name have extent 1.
static AffineMap getMapFromResult(ArrayRef<LayoutDim> dims, LayoutAttr result) {
  MLIRContext *context = result.getContext();
  auto indices = llvm::map_to_vector(dims, [&](LayoutDim dim) {
    std::optional<unsigned> loop =
        result.find(dim.grouped ? Role::g() : dim.role);
    return loop && dim != Role::k() ? getAffineDimExpr(*loop, context)
                                    : getAffineConstantExpr(0, context);
  });
  return AffineMap::get(result.size(), 0, indices, context);
}

Value convnd::buildFromTaps(ImplicitLocOpBuilder &b, const OpAxis &axis,
                            const Part &input) {
  auto op = cast<ConvOp>(axis.op);
  const AxisRead &read = axis.reads[0];
  ConvLayoutAttr layout = op.getLayout();
  Part filter{
      op.getFilter(), *layout.getFilter().find(Role::axis(0)), {0, read.taps}};
  SmallVector<Value> operands;
  SmallVector<AffineMap> maps;
  auto add = [&](Value tensor, ArrayRef<LayoutDim> dims) {
    operands.push_back(tensor);
    maps.push_back(getMapFromResult(dims, layout.getResult()));
  };
  for (int64_t tap : llvm::seq(read.taps)) {
    add(takeElement(b, input, input.range.begin + tap * read.window.dilation),
        layout.getInput().getDims());
    add(takeElement(b, filter,
                    read.window.reversed ? read.taps - 1 - tap : tap),
        layout.getFilter().getDims());
  }
  if (op.getBias())
    add(op.getBias(), LayoutDim(Role::g()));

  RankedTensorType type = withExtent(op, axis.resultDims[0], 1);
  return buildMapped(
      b, tensor::EmptyOp::create(b, type, ValueRange()), operands, maps,
      [&](ImplicitLocOpBuilder &body, ValueRange x) {
        auto widen = [&](Value element) {
          return Expr(body, buildCast(body, element, op.getAccumulatorType()));
        };
        Expr sum = widen(x[0]) * widen(x[1]);
        for (int64_t tap : llvm::seq<int64_t>(1, read.taps))
          sum = sum + widen(x[2 * tap]) * widen(x[2 * tap + 1]);
        if (op.getBias())
          sum = sum + widen(x.back());
        return buildCast(body, sum, type.getElementType());
      });
}
