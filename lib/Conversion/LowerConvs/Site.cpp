// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// One convolution in a foreign module, and the function that stands in for it.

#include "Site.h"

#include "ConvNd/Conversion/LowerConvs/Passes.h"
#include "ConvNd/Conversion/ToConvNd/Passes.h"
#include "ConvNd/Dialect/IR/Ops.h"
#include "ConvNd/Dialect/InPlace/Passes.h"
#include "ConvNd/Dialect/Utils/Generic.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/MemRef/Transforms/Transforms.h"
#include "mlir/Dialect/Tensor/Utils/Utils.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

using namespace mlir;
using namespace mlir::convnd;

/// The memref behind a tensor that nothing writes; else `value` itself.
static Value skipToTensor(Value value) {
  auto to = value.getDefiningOp<bufferization::ToTensorOp>();
  return to && !to.getWritable() ? Value(to.getBuffer()) : value;
}

static TypedAttr getConstant(Value value) {
  Attribute attr = getConstantContents(skipToTensor(value));
  if (!attr)
    matchPattern(value, m_Constant(&attr));
  return isa_and_nonnull<IntegerAttr, FloatAttr, ElementsAttr>(attr)
             ? cast<TypedAttr>(attr)
             : nullptr;
}

/// Whether the kernels do the work of a producer at no cost.
static bool isFree(Operation *producer) {
  if (auto pad = dyn_cast<tensor::PadOp>(producer)) {
    Value padding = pad.getConstantPaddingValue();
    return padding && getConstant(padding) && pad.getLow().empty() &&
           pad.getHigh().empty() && !pad.getNofold();
  }
  if (auto fill = dyn_cast<linalg::FillOp>(producer))
    return getConstant(fill.value()) != nullptr;
  return isa<Im2colOp, linalg::BroadcastOp, tensor::EmptyOp>(producer);
}

/// Visits the uses, at any depth in `op`, of values from outside it.
static void forEachUse(Operation *op, function_ref<void(OpOperand &)> visit) {
  op->walk<WalkOrder::PreOrder>([&](Operation *inner) {
    for (OpOperand &use : inner->getOpOperands())
      if (!op->isAncestor(use.get().getParentRegion()->getParentOp()))
        visit(use);
  });
}

Site::Site(Operation *op) : op(op) {
  if (op->getNumResults() == 0)
    destination = cast<DestinationStyleOpInterface>(op).getDpsInits()[0];
  collect(op, /*isOnInputPath=*/true);
}

/// A constant input stays outside: it is data rather than weights.
void Site::collect(Operation *reader, bool isOnInputPath) {
  forEachUse(reader, [&](OpOperand &use) {
    bool isInput = isOnInputPath && use.getOwner() == reader &&
                   use.getOperandNumber() == 0 &&
                   isa<ShapedType>(use.get().getType());
    Operation *producer = use.get().getDefiningOp();
    if (use.get() == destination || absorbed.contains(producer))
      return;
    if (!isInput && getConstant(use.get()))
      constants.insert(use.get());
    else if (producer && isFree(producer))
      collect(producer, isInput);
    else if (llvm::none_of(passed, [&](OpOperand *earlier) {
               return earlier->get() == use.get();
             }))
      passed.push_back(&use);
  });
  absorbed.insert(reader);
}

bool Site::readsDestination() const {
  return destination && (isa<linalg::LinalgOp>(op) ||
                         llvm::count(op->getOperands(), destination) > 1);
}

static Type getBufferType(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor ? MemRefType::get(tensor.getShape(), tensor.getElementType())
                : type;
}

SmallVector<Value> Site::getArguments() const {
  auto arguments = llvm::map_to_vector(
      passed, [](OpOperand *use) { return skipToTensor(use->get()); });
  if (destination)
    arguments.push_back(destination);
  return arguments;
}

FunctionType Site::getCalleeType() const {
  SmallVector<Value> values = getArguments();
  llvm::append_range(values, op->getResults());
  return FunctionType::get(
      op->getContext(),
      llvm::map_to_vector(ValueRange(values).getTypes(), getBufferType), {});
}

/// An op of an unknown dialect may be a symbol table, so no symbol can be named
/// inside it. Returns the outermost such op around the site, or else the site.
Operation *Site::findCallScope() const {
  Operation *scope = op;
  for (Operation *parent = op; !isa<ModuleOp>(parent);
       parent = parent->getParentOp())
    if (!parent->getDialect() && parent->getNumRegions() == 1)
      scope = parent;
  return scope;
}

StringRef Site::findObstacle() const {
  Operation *scope = findCallScope();
  for (Operation *parent = op->getParentOp(); !isa<ModuleOp>(parent);
       parent = parent->getParentOp()) {
    if (isa<gpu::LaunchOp, gpu::GPUFuncOp>(parent))
      return "it is in a GPU kernel";
    if (parent->hasTrait<OpTrait::SymbolTable>() ||
        (parent->hasTrait<OpTrait::IsIsolatedFromAbove>() &&
         scope->isProperAncestor(parent)))
      return "the module's functions cannot be called from here";
  }
  auto isPlain = [](Type type) {
    if (auto tensor = dyn_cast<RankedTensorType>(type))
      return !tensor.getEncoding();
    auto memref = dyn_cast<MemRefType>(type);
    return memref ? memref.isStrided() : type.isIntOrIndexOrFloat();
  };
  if (!llvm::all_of(getCalleeType().getInputs(), isPlain) ||
      !llvm::all_of(absorbed, [&](Operation *part) {
        return llvm::all_of(part->getOperandTypes(), isPlain) &&
               llvm::all_of(part->getResultTypes(), isPlain);
      }))
    return "an operand is not a dense tensor, a strided memref or a number";
  return "";
}

static Type getTensorType(Type type) {
  return isa<MemRefType>(type) ? memref::getTensorTypeFromMemRefType(type)
                               : type;
}

Operation *Site::cloneOnTensors(OpBuilder &builder,
                                ValueRange arguments) const {
  IRMapping mapping;
  for (Value constant : constants)
    mapping.map(constant, arith::ConstantOp::create(builder, op->getLoc(),
                                                    getConstant(constant)));
  for (auto [use, argument] : llvm::zip(passed, arguments))
    mapping.map(use->get(), argument);
  if (destination)
    mapping.map(destination, arguments.back());
  for (Operation *producer : absorbed.getArrayRef().drop_back())
    builder.clone(*producer, mapping);

  // On memrefs the op has no result, so it cannot simply be cloned.
  Operation *copy = builder.clone(*op, mapping);
  copy->removeAttr(kLowerAttrName);
  Operation *onTensors =
      clone(builder, copy, getTensorType(getCalleeType().getInputs().back()),
            copy->getOperands());
  copy->erase();
  return onTensors;
}

func::FuncOp Site::buildFunction(OpBuilder &builder, StringRef name) const {
  auto types = llvm::map_to_vector(getCalleeType().getInputs(), getTensorType);
  auto function =
      func::FuncOp::create(builder, op->getLoc(), name,
                           builder.getFunctionType(types, types.back()));
  function.setResultAttr(0, kOverwritesAttrName,
                         builder.getI64IntegerAttr(int64_t(passed.size())));
  auto body = OpBuilder::atBlockBegin(function.addEntryBlock());
  func::ReturnOp::create(
      body, op->getLoc(),
      cloneOnTensors(body, function.getArguments())->getResults());
  return function;
}

/// Leaves behind a copy of the op, which only gives the sizes.
Value Site::allocateResult(ImplicitLocOpBuilder &b,
                           ValueRange arguments) const {
  constexpr int64_t kCacheLine = 64;
  auto tensors = llvm::map_to_vector(arguments, [&](Value value) -> Value {
    if (!isa<MemRefType>(value.getType()))
      return value;
    return bufferization::ToTensorOp::create(b, getTensorType(value.getType()),
                                             value, /*restrict=*/true);
  });
  Value result = cloneOnTensors(b, tensors)->getResult(0);
  return memref::AllocOp::create(
      b, cast<MemRefType>(getBufferType(result.getType())),
      tensor::createDynamicDimValues(b, b.getLoc(), result),
      b.getI64IntegerAttr(kCacheLine));
}

func::FuncOp Site::buildTensorWrapper(func::FuncOp onBuffers) const {
  SmallVector<Value> given = getArguments();
  ImplicitLocOpBuilder b(op->getLoc(), onBuffers);
  FunctionType type =
      b.getFunctionType(ValueRange(given).getTypes(), op->getResultTypes());
  if (type == onBuffers.getFunctionType())
    return onBuffers;
  auto wrapper = cast<func::FuncOp>(b.cloneWithoutRegions(*onBuffers));
  wrapper.setType(type);
  onBuffers.setName((wrapper.getName() + "_buffers").str());

  b.setInsertionPointToStart(wrapper.addEntryBlock());
  SmallVector<Value> buffers, results;
  for (Value argument : wrapper.getArguments()) {
    if (isa<TensorType>(argument.getType()))
      argument = bufferization::ToBufferOp::create(
          b, getBufferType(argument.getType()), argument, /*read_only=*/true);
    buffers.push_back(argument);
  }
  if (!destination)
    buffers.push_back(allocateResult(b, wrapper.getArguments()));
  func::CallOp::create(b, onBuffers, buffers);
  if (!destination)
    results.push_back(bufferization::ToTensorOp::create(
        b, type.getResult(0), buffers.back(), /*restrict=*/true,
        /*writable=*/true));
  func::ReturnOp::create(b, results);

  RewritePatternSet patterns(b.getContext());
  memref::populateResolveRankedShapedTypeResultDimsPatterns(patterns);
  (void)applyPatternsGreedily(wrapper, std::move(patterns));
  return wrapper;
}

void Site::replaceByCall(func::FuncOp callee) {
  ImplicitLocOpBuilder b(op->getLoc(), op);
  SmallVector<Value> arguments = getArguments();
  if (Operation *scope = findCallScope(); scope != op) {
    OpBuilder outside(scope);
    Value function = func::ConstantOp::create(
        outside, op->getLoc(), callee.getFunctionType(), callee.getName());
    op->replaceAllUsesWith(
        func::CallIndirectOp::create(b, function, arguments));
  } else {
    op->replaceAllUsesWith(func::CallOp::create(b, callee, arguments));
  }

  auto leftovers = llvm::to_vector(llvm::reverse(absorbed));
  for (Value constant : constants)
    leftovers.push_back(constant.getDefiningOp());
  for (Operation *leftover : leftovers)
    if (leftover->use_empty())
      leftover->erase();
}
