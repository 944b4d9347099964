// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Replaces small computations on constants by their values.

#include "ConvNd/Analysis/Atoms.h"
#include "ConvNd/Interpreter/Interpreter.h"
#include "ConvNd/Interpreter/Passes.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/RegionUtils.h"

namespace mlir::convnd {
#define GEN_PASS_DEF_FOLDCONSTANTS
#include "ConvNd/Interpreter/Passes.h.inc"
} // namespace mlir::convnd

using namespace mlir;
using namespace mlir::convnd;

static int64_t getSize(Value value) {
  auto type = dyn_cast<ShapedType>(value.getType());
  return type ? type.getNumElements() : 1;
}

static TypedAttr toAttribute(ShapedType type, const OwnedArray &array) {
  if (!type.getElementType().isInteger(1))
    return DenseElementsAttr::getFromRawBuffer(type, array.bytes);
  return DenseElementsAttr::get(
      type, SmallVector<bool>(array.bytes.begin(), array.bytes.end()));
}

namespace {
class FoldConstantsPass
    : public convnd::impl::FoldConstantsBase<FoldConstantsPass> {
public:
  using Base::Base;

  void runOnOperation() override;

private:
  bool isSmall(Type type) const;
  void visit(Operation *op);
  const OwnedArray *evaluate(Value value);

  /// The ops whose results follow from constants, with their inputs.
  DenseMap<Operation *, SmallVector<Value>> inputsOf;
  /// Those among them that are worth replacing, in order.
  SmallVector<Operation *> foldable;
  DenseMap<Operation *, std::vector<OwnedArray>> resultsOf;
};
} // namespace

bool FoldConstantsPass::isSmall(Type type) const {
  auto tensor = dyn_cast<TensorType>(type);
  return tensor && tensor.hasStaticShape() &&
         tensor.getNumElements() <= maxElements &&
         tensor.getElementType().isIntOrIndexOrFloat();
}

void FoldConstantsPass::visit(Operation *op) {
  auto isKnown = [&](Value value) {
    return inputsOf.contains(value.getDefiningOp()) ||
           (!isa<ShapedType>(value.getType()) &&
            matchPattern(value, m_Constant()));
  };
  if (op->getNumResults() == 0 || !isMemoryEffectFree(op) ||
      !llvm::all_of(op->getResultTypes(), [&](Type t) { return isSmall(t); }) ||
      !llvm::all_of(op->getOperands(), isKnown))
    return;
  std::unique_ptr<AtomGraph> graph = tryDecompose(op);
  if (!graph || !llvm::all_of(graph->inputs, isKnown))
    return;
  Cost cost = getCost(*graph, [&](const Atom *) { return maxOperations + 1; });
  if (cost.operations > maxOperations)
    return;
  inputsOf[op] = graph->inputs;

  // An op that only moves data is folded if its result is no larger than that.
  int64_t read = 0;
  for (const AtomTensor *tensor : graph->getLiveTensors())
    read += tensor->isInput ? getSize(graph->inputs[tensor->number]) : 0;
  if (cost.operations > 0 || getSize(op->getResult(0)) <= read)
    foldable.push_back(op);
}

const OwnedArray *FoldConstantsPass::evaluate(Value value) {
  Operation *op = value.getDefiningOp();
  if (!resultsOf.contains(op)) {
    SmallVector<ArrayView> arguments;
    for (Value input : inputsOf.lookup(op)) {
      const OwnedArray *array = evaluate(input);
      if (!array)
        return nullptr;
      arguments.push_back({array->shape, array->bytes.data()});
    }
    resultsOf[op] =
        interpret(op, arguments).value_or(std::vector<OwnedArray>());
  }
  const std::vector<OwnedArray> &results = resultsOf[op];
  return results.empty() ? nullptr
                         : &results[cast<OpResult>(value).getResultNumber()];
}

void FoldConstantsPass::runOnOperation() {
  getOperation().walk([&](Operation *op) { visit(op); });
  SmallVector<std::pair<Value, TypedAttr>> values;
  {
    // An op that fails, as by reading out of range, is left to run time.
    ScopedDiagnosticHandler quiet(&getContext(), [](Diagnostic &) {});
    for (Operation *op : foldable)
      for (Value result : op->getResults())
        if (const OwnedArray *array = evaluate(result))
          values.emplace_back(
              result, toAttribute(cast<ShapedType>(result.getType()), *array));
  }
  inputsOf.clear();
  resultsOf.clear();
  foldable.clear();

  IRRewriter rewriter(&getContext());
  for (auto [value, attribute] : values) {
    rewriter.setInsertionPointAfterValue(value);
    if (auto constant = arith::ConstantOp::materialize(
            rewriter, attribute, value.getType(), value.getLoc()))
      rewriter.replaceAllUsesWith(value, constant);
  }
  if (!values.empty())
    (void)runRegionDCE(rewriter, getOperation()->getRegions());
}
