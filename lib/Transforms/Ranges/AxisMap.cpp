// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Follows an axis through a function with static shapes.

#include "AxisMap.h"
#include "../Varying.h"

#include "ConvNd/Analysis/Atoms.h"
#include "ConvNd/Dialect/ConvNd/IR/Ops.h"
#include "ConvNd/Dialect/ConvNd/Utils/Types.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::convnd;

std::optional<unsigned> AxisMap::getDim(Value tensor) const {
  const OpAxis *axis = lookup(tensor.getDefiningOp());
  if (!axis || axis->reduces())
    return std::nullopt;
  return axis->resultDims[cast<OpResult>(tensor).getResultNumber()];
}

bool AxisMap::passesParts(Operation *user, OpOperand *operand) const {
  const OpAxis *axis = lookup(user);
  const AxisRead *read = axis ? axis->find(operand) : nullptr;
  return read && getDim(operand->get()) == read->dim;
}

AxisMap AxisMap::filter(function_ref<bool(const OpAxis &)> keeps) const {
  AxisMap kept;
  for (auto [op, axis] : axes)
    if (keeps(*axis))
      kept.axes[op] = axis;
  return kept;
}

FunctionAxes::FunctionAxes(func::FuncOp function) : body(&function.front()) {
  for (Operation &op : *body) {
    ops.push_back(&op);
    Node &node = nodes[&op] = {getOpAxes(&op), getTensorReads(&op),
                               isa<linalg::GenericOp>(op)};
    if (!node.axes.empty())
      layers.push_back(&op);
  }
  for (Operation *op : findVarying(function))
    nodes[op].isSetup = false;
  findLastingSlices();
  if (llvm::any_of(layers, llvm::IsaPred<ConvOp>))
    llvm::erase_if(layers, std::not_fn(llvm::IsaPred<ConvOp>));
  llvm::stable_sort(layers, [&](Operation *a, Operation *b) {
    return getLargestBytes(nodes[a].axes[0]) >
           getLargestBytes(nodes[b].axes[0]);
  });
}

void FunctionAxes::findLastingSlices() {
  DenseMap<Operation *, int64_t> layersBefore;
  int64_t count = 0;
  for (Operation *op : ops)
    layersBefore[op] = std::exchange(count, count + isa<ConvOp>(op));
  auto getLastUse = [&](Value tensor) {
    int64_t last = 0;
    for (Operation *user : tensor.getUsers())
      last = std::max(last, layersBefore[body->findAncestorOpInBlock(*user)]);
    return last;
  };
  for (auto slice : body->getOps<tensor::ExtractSliceOp>())
    nodes[slice].outlivesSource =
        slice.getSource().getDefiningOp() &&
        2 * getTensorBytes(slice) <= getTensorBytes(slice.getSource()) &&
        getLastUse(slice) > getLastUse(slice.getSource()) + 1;
}

void FunctionAxes::spread(AxisMap &map, const OpAxis &seed) const {
  SmallVector<const OpAxis *> found;
  auto add = [&](const OpAxis &axis) {
    if (map.axes.try_emplace(axis.op, &axis).second)
      found.push_back(&axis);
  };
  auto addReaders = [&](Value tensor, unsigned dim) {
    for (OpOperand &use : tensor.getUses())
      for (const OpAxis &axis :
           nodes.at(body->findAncestorOpInBlock(*use.getOwner())).axes)
        if (const AxisRead *read = axis.find(&use); read && read->dim == dim)
          add(axis);
  };
  add(seed);
  for (size_t i = 0; i < found.size(); ++i) {
    const OpAxis &axis = *found[i];
    for (auto [result, dim] : llvm::zip(axis.op->getResults(), axis.resultDims))
      addReaders(result, dim);
    for (const AxisRead &read : axis.reads) {
      if (isUniformAlong(read.getTensor(), read.dim))
        continue;
      addReaders(read.getTensor(), read.dim);
      if (auto result = dyn_cast<OpResult>(read.getTensor()))
        for (const OpAxis &earlier : nodes.at(result.getOwner()).axes)
          if (!earlier.reduces() &&
              earlier.resultDims[result.getResultNumber()] == read.dim)
            add(earlier);
    }
  }
}

void FunctionAxes::cover(AxisMap &map) const {
  for (Operation *op : layers)
    if (!map.lookup(op))
      spread(map, *llvm::max_element(nodes.at(op).axes,
                                     [](const OpAxis &a, const OpAxis &b) {
                                       return a.getExtent() < b.getExtent();
                                     }));
}

AxisMap FunctionAxes::follow(Value tensor, unsigned dim) const {
  AxisMap map;
  for (Operation *op : ops)
    for (const OpAxis &axis : nodes.at(op).axes)
      for (const AxisRead &read : axis.reads)
        if (read.getTensor() == tensor && read.dim == dim)
          spread(map, axis);
  cover(map);
  return map;
}

SmallVector<AxisMap> FunctionAxes::listChoices() const {
  SmallVector<AxisMap> maps;
  if (layers.empty())
    return maps;
  for (const OpAxis &axis : nodes.at(layers.front()).axes) {
    if (axis.getExtent() == 1)
      continue;
    spread(maps.emplace_back(), axis);
    cover(maps.back());
  }
  return maps;
}

int64_t convnd::getTensorBytes(Value value) {
  auto type = dyn_cast<RankedTensorType>(value.getType());
  return type ? type.getNumElements() * getElementBytes(type.getElementType())
              : 0;
}

int64_t convnd::getLargestBytes(const OpAxis &axis) {
  int64_t bytes = 0;
  for (Value result : axis.op->getResults())
    bytes = std::max(bytes, getTensorBytes(result));
  for (const AxisRead &read : axis.reads)
    bytes = std::max(bytes, getTensorBytes(read.getTensor()));
  return bytes;
}

LogicalResult convnd::requireStatic(func::FuncOp function, StringRef feature) {
  if (!function.getBody().hasOneBlock())
    return emitError(function.getLoc(), feature)
           << " needs a function without branches";
  auto isDynamic = [](Type type) {
    return isa<TensorType>(type) && !cast<TensorType>(type).hasStaticShape();
  };
  WalkResult walk =
      function->walk<WalkOrder::PreOrder>([&](Operation *op) -> WalkResult {
        if (Type type = findType(op, isDynamic))
          return emitError(op->getLoc(), feature)
                 << " needs static shapes, but here is a " << type;
        return WalkResult::advance();
      });
  return failure(walk.wasInterrupted());
}
