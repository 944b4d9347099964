// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Adds the vector-Jacobian product of each function.

#include "ConvNd/Conversion/ToConvNd/Passes.h"
#include "ConvNd/Dialect/IR/Attributes.h"
#include "ConvNd/Dialect/Transforms/Passes.h"
#include "ConvNd/Dialect/Vjp/Passes.h"
#include "Tape.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"

namespace mlir::convnd {
#define GEN_PASS_DEF_VJP
#include "ConvNd/Dialect/Vjp/Passes.h.inc"
} // namespace mlir::convnd

using namespace mlir;
using namespace mlir::convnd;

/// Copies the body of `function`, and of all that it calls, to the builder.
/// Calls that cannot be followed stay.
static SmallVector<Value> copyBody(OpBuilder &b, func::FuncOp function,
                                   ValueRange arguments,
                                   SetVector<Operation *> &callers) {
  IRMapping copy;
  copy.map(function.getArguments(), arguments);
  auto getCopies = [&](Operation &op) {
    return llvm::map_to_vector(op.getOperands(),
                               [&](Value v) { return copy.lookup(v); });
  };
  callers.insert(function);
  for (Operation &op : function.front().without_terminator()) {
    func::FuncOp callee;
    if (auto call = dyn_cast<func::CallOp>(op))
      callee = SymbolTable::lookupNearestSymbolFrom<func::FuncOp>(
          call, call.getCalleeAttr());
    if (callee && callee.getBody().hasOneBlock() && !callers.contains(callee))
      copy.map(op.getResults(), copyBody(b, callee, getCopies(op), callers));
    else
      b.clone(op, copy);
  }
  callers.pop_back();
  return getCopies(function.front().back());
}

/// Makes a function return the gradients of its arguments, given those of its
/// results as further arguments.
static LogicalResult differentiate(func::FuncOp function) {
  Block &body = function.front();
  Operation *terminator = body.getTerminator();
  ImplicitLocOpBuilder b(function.getLoc(), terminator);
  auto sources =
      llvm::filter_to_vector(ValueRange(body.getArguments()), hasGradient);
  Tape tape(
      b, llvm::to_vector(llvm::make_pointer_range(body.without_terminator())),
      sources);
  for (Value result : terminator->getOperands())
    if (hasGradient(result))
      tape.add(result, body.addArgument(result.getType(), result.getLoc()));
  if (failed(tape.run()))
    return failure();
  terminator->setOperands(
      llvm::map_to_vector(sources, [&](Value v) { return tape.get(v); }));
  function.setType(b.getFunctionType(body.getArgumentTypes(),
                                     terminator->getOperandTypes()));
  return success();
}

/// Leaves only the ops that have rules.
static void buildPreparation(OpPassManager &pm) {
  pm.addPass(createGemmToConv());
  pm.addPass(createLinalgToConvNd());
  pm.addPass(createGeneralize());
}

namespace {
struct VjpPass : convnd::impl::VjpBase<VjpPass> {
  void getDependentDialects(DialectRegistry &registry) const override {
    Base::getDependentDialects(registry);
    OpPassManager pm;
    buildPreparation(pm);
    pm.getDependentDialects(registry);
  }

  void runOnOperation() override;
  LogicalResult addVjp(func::FuncOp function, StringRef name);
};
} // namespace

LogicalResult VjpPass::addVjp(func::FuncOp function, StringRef name) {
  auto isValue = [](Type type) {
    return !isa<ShapedType>(type) || isa<RankedTensorType>(type);
  };
  if (!function.getBody().hasOneBlock() ||
      !llvm::all_of(function.getArgumentTypes(), isValue) ||
      !llvm::all_of(function.getResultTypes(), isValue))
    return reportNoRule(function, " unless it is one block on ranked tensors");
  ImplicitLocOpBuilder b(function.getLoc(), function.getContext());
  b.setInsertionPointAfter(function);
  auto vjp = func::FuncOp::create(b, name, function.getFunctionType());
  b.setInsertionPointToStart(vjp.addEntryBlock());
  SetVector<Operation *> callers;
  func::ReturnOp::create(b, copyBody(b, function, vjp.getArguments(), callers));

  OpPassManager before(vjp->getName()), after(vjp->getName());
  buildPreparation(before);
  after.addPass(createCanonicalizerPass());
  after.addPass(createCSEPass());
  return success(succeeded(runPipeline(before, vjp)) &&
                 succeeded(differentiate(vjp)) &&
                 succeeded(runPipeline(after, vjp)));
}

void VjpPass::runOnOperation() {
  ModuleOp module = getOperation();
  for (func::FuncOp function : llvm::to_vector(module.getOps<func::FuncOp>())) {
    std::string name = (function.getName() + "_vjp").str();
    if (function.isPublic() && !function.isExternal() &&
        !module.lookupSymbol(name) && failed(addVjp(function, name)))
      signalPassFailure();
  }
}
