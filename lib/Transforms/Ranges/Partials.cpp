// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Merges the partial results of an op that reduces the axis.

#include "Parts.h"

#include "ConvNd/Dialect/ConvNd/IR/MomentsOps.h"
#include "ConvNd/Dialect/ConvNd/IR/SpatialOps.h"
#include "ConvNd/Dialect/ConvNd/Utils/Combiner.h"
#include "ConvNd/Dialect/ConvNd/Utils/Expr.h"
#include "ConvNd/Dialect/ConvNd/Utils/Generic.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::convnd;

Value convnd::buildStackable(ImplicitLocOpBuilder &b, Value partial) {
  auto type = cast<RankedTensorType>(partial.getType());
  RankedTensorType stackable = RankedTensorType::Builder(type).insertDim(1, 0);
  return tensor::ExpandShapeOp::create(
      b, stackable, partial,
      *getReassociationIndicesForCollapse(stackable.getShape(),
                                          type.getShape()));
}

namespace {
/// Folds stacks of partial results over their first dimension.
class StackFolder {
public:
  StackFolder(ImplicitLocOpBuilder &b, Value stack)
      : b(b), shape(cast<ShapedType>(stack.getType()).getShape().drop_front()),
        stacked(b.getMultiDimIdentityMap(shape.size() + 1)),
        merged(stacked.dropResult(0)) {}

  SmallVector<Value> combine(const Combiner &combiner, ValueRange stacks,
                             ValueRange starts) {
    SmallVector<AffineMap> maps(stacks.size(), stacked);
    maps.append(starts.size(), merged);
    return buildGeneric(
        b, stacks, starts, maps, [&](ImplicitLocOpBuilder &body, ValueRange x) {
          return combiner.combine(body, x.take_back(starts.size()),
                                  x.take_front(stacks.size()));
        });
  }

  Value fill(Type type, double value) {
    return buildFilled(b, tensor::EmptyOp::create(b, shape, type),
                       buildConstant(b, type, value));
  }

  /// The mean of `term` over the parts, each by its size. An input is a stack
  /// or a merged result.
  Value average(Type type, ArrayRef<int64_t> sizes, SmallVector<Value> inputs,
                ElementFn term) {
    auto maps = llvm::map_to_vector(inputs, [&](Value input) {
      auto rank = size_t(cast<ShapedType>(input.getType()).getRank());
      return rank == shape.size() ? merged : stacked;
    });
    auto total = double(llvm::sum_of(sizes));
    auto shares = llvm::map_to_vector(sizes, [&](int64_t size) -> Attribute {
      return b.getFloatAttr(type, double(size) / total);
    });
    inputs.push_back(arith::ConstantOp::create(
        b, DenseElementsAttr::get(
               RankedTensorType::get(int64_t(sizes.size()), type), shares)));
    maps.append({stacked.getMajorSubMap(1), merged});
    return buildReduced(b, fill(type, 0), inputs, maps,
                        [&](ImplicitLocOpBuilder &body, ValueRange x) {
                          Expr share(body, x[x.size() - 2]);
                          return Expr(body, x.back()) +
                                 share * Expr(body, term(body, x)).to(type);
                        });
  }

private:
  ImplicitLocOpBuilder &b;
  ArrayRef<int64_t> shape;
  AffineMap stacked, merged;
};
} // namespace

SmallVector<Value> convnd::mergePartials(ImplicitLocOpBuilder &b,
                                         const OpAxis &axis, ValueRange stacks,
                                         ArrayRef<int64_t> sizes) {
  StackFolder folder(b, stacks[0]);
  if (auto generic = dyn_cast<linalg::GenericOp>(axis.op))
    return folder.combine(*Combiner::match(*generic.getBody()), stacks,
                          generic.getOutputs());

  Type element = getElementTypeOrSelf(stacks[0]);
  auto first = [](ImplicitLocOpBuilder &, ValueRange x) { return x[0]; };
  if (auto pool = dyn_cast<PoolOp>(axis.op)) {
    Type wide = pool.getComputeType();
    Value merged =
        pool.getKind() == PoolKind::Average
            ? folder.average(wide, sizes, {stacks[0]}, first)
            : folder.combine(*Combiner::get(ReductionKind::Max, wide),
                             buildCastElements(b, stacks[0], wide),
                             folder.fill(wide, -INFINITY))[0];
    return {buildCastElements(b, merged, element)};
  }

  Value mean = folder.average(element, sizes, {stacks[0]}, first);
  auto spread = [](ImplicitLocOpBuilder &body, ValueRange x) -> Value {
    Expr distance = Expr(body, x[0]) - Expr(body, x[2]);
    return Expr(body, x[1]) + distance * distance;
  };
  return {mean,
          folder.average(element, sizes, {stacks[0], stacks[1], mean}, spread)};
}
