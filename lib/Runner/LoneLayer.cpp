// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// One convolution of a network as a function of its own, for the tuner.

#include "LoneLayer.h"

#include "ConvNd/Codegen/Common/Weights.h"
#include "ConvNd/Dialect/ConvNd/IR/Ops.h"
#include "Inputs.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace mlir::convnd;

bool convnd::hasStaticShapes(Operation *op) {
  return llvm::all_of(op->getOperandTypes(), [](Type type) {
    return !isa<ShapedType>(type) || cast<ShapedType>(type).hasStaticShape();
  });
}

static Type toTensor(Type type) {
  auto memref = dyn_cast<MemRefType>(type);
  return memref
             ? RankedTensorType::get(memref.getShape(), memref.getElementType())
             : type;
}

/// Copies a bufferized op into a function on tensors.
static func::FuncOp outline(ImplicitGemmOp op, ModuleOp module) {
  Location loc = op.getLoc();
  auto builder = OpBuilder::atBlockEnd(module.getBody());
  auto function = func::FuncOp::create(builder, loc, "main",
                                       builder.getFunctionType({}, {}));
  Block *body = function.addEntryBlock();
  builder.setInsertionPointToEnd(body);
  SmallVector<unsigned> weights;
  auto import = [&](Value value) -> Value {
    if (matchPattern(value, m_Constant()))
      return builder.clone(*value.getDefiningOp())->getResult(0);
    if (isa<MemRefType>(value.getType()) && holdsWeights(value))
      weights.push_back(body->getNumArguments());
    return body->addArgument(toTensor(value.getType()), loc);
  };

  OperationState state(loc, op->getName());
  for (OpOperand &operand : op->getOpOperands()) {
    if (!op.isDpsInit(&operand)) {
      state.addOperands(import(operand.get()));
      continue;
    }
    state.addTypes(toTensor(operand.get().getType()));
    state.addOperands({tensor::EmptyOp::create(builder, loc, state.types.back(),
                                               ValueRange())});
  }
  state.addAttributes(op->getAttrDictionary().getValue());
  IRMapping captures;
  visitUsedValuesDefinedAbove(op->getRegions(), [&](OpOperand *use) {
    if (!captures.contains(use->get()))
      captures.map(use->get(), import(use->get()));
  });
  for (Region &region : op->getRegions())
    region.cloneInto(state.addRegion(), captures);
  Operation *copy = builder.create(state);
  func::ReturnOp::create(builder, loc, copy->getResults());

  function.setType(builder.getFunctionType(body->getArgumentTypes(),
                                           copy->getResultTypes()));
  for (unsigned index : weights)
    function.setArgAttr(index, kConstantAttrName, builder.getUnitAttr());
  return function;
}

static bool isConvolution(const Layer &layer) { return !layer.key.empty(); }

std::unique_ptr<LoneLayer> LoneLayer::create(const Compilation &network,
                                             int32_t origin,
                                             runtime::Device &device,
                                             const RunnerOptions &options) {
  auto op = cast<ImplicitGemmOp>(network.getLayers()[origin].op);
  if (llvm::count_if(network.getLayers(), isConvolution) == 1 ||
      !hasStaticShapes(op))
    return nullptr;
  // A layer that does not compile alone is tuned in place.
  ScopedDiagnosticHandler silence(op.getContext(), [](Diagnostic &) {});
  auto lone = std::make_unique<LoneLayer>();
  lone->module = ModuleOp::create(op.getLoc());
  func::FuncOp function = outline(op, *lone->module);
  if (llvm::any_of(function.getArgumentTypes(), llvm::IsaPred<IndexType>) ||
      failed(verify(function)))
    return nullptr;

  RunnerOptions own = options;
  own.inputs.clear();
  own.shapes.clear();
  own.compile.fallBack = false;
  auto compilation =
      Compilation::create(function, network.getBackend(), own.compile);
  runtime::Result<std::vector<Array>> inputs = getInputs(function, own);
  if (failed(compilation) || inputs.failed())
    return nullptr;
  ArrayRef<Layer> layers = (*compilation)->getLayers();
  if (llvm::count_if(layers, isConvolution) != 1)
    return nullptr;
  lone->origin = static_cast<int32_t>(llvm::find_if(layers, isConvolution) -
                                      layers.begin());
  lone->compilation = std::move(*compilation);
  lone->inputs = std::move(*inputs);
  lone->execution.emplace(device, lone->inputs, function.getResultTypes(),
                          options.deviceLock);
  return lone;
}
