// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// One convolution in a foreign module, and the function that stands in for it.

#include "Site.h"

#include "ConvNd/Conversion/LowerConvs/Passes.h"
#include "ConvNd/Conversion/ToConvNd/Passes.h"
#include "ConvNd/Dialect/IR/Ops.h"
#include "ConvNd/Dialect/InPlace/Passes.h"
#include "ConvNd/Dialect/Utils/Generic.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/Matchers.h"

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

FunctionType Site::getCalleeType() const {
  auto types = llvm::map_to_vector(passed, [](OpOperand *use) {
    return getBufferType(skipToTensor(use->get()).getType());
  });
  types.push_back(destination ? destination.getType()
                              : getBufferType(op->getResult(0).getType()));
  return FunctionType::get(op->getContext(), types, {});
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

func::FuncOp Site::buildFunction(OpBuilder &builder, StringRef name) const {
  auto types = llvm::map_to_vector(getCalleeType().getInputs(), [](Type type) {
    return isa<MemRefType>(type) ? memref::getTensorTypeFromMemRefType(type)
                                 : type;
  });
  auto function =
      func::FuncOp::create(builder, op->getLoc(), name,
                           builder.getFunctionType(types, types.back()));
  function.setResultAttr(0, kOverwritesAttrName,
                         builder.getI64IntegerAttr(int64_t(passed.size())));

  auto b = ImplicitLocOpBuilder::atBlockBegin(op->getLoc(),
                                              function.addEntryBlock());
  IRMapping mapping;
  for (Value constant : constants)
    mapping.map(constant, arith::ConstantOp::create(b, getConstant(constant)));
  for (auto [use, argument] : llvm::zip(passed, function.getArguments()))
    mapping.map(use->get(), argument);
  if (destination)
    mapping.map(destination, function.getArguments().back());
  for (Operation *producer : absorbed.getArrayRef().drop_back())
    b.clone(*producer, mapping);

  // On memrefs the op has no result, so it cannot simply be cloned.
  Operation *copy = b.clone(*op, mapping);
  copy->removeAttr(kLowerAttrName);
  Operation *onTensors = clone(b, copy, types.back(), copy->getOperands());
  copy->erase();
  func::ReturnOp::create(b, onTensors->getResults());
  return function;
}

static Value allocateResult(ImplicitLocOpBuilder &b, Operation *op) {
  constexpr int64_t kCacheLine = 64;
  auto type = cast<MemRefType>(getBufferType(op->getResult(0).getType()));
  SmallVector<Value> sizes;
  ReifiedRankedShapedTypeDims shapes;
  if (!type.hasStaticShape() && succeeded(reifyResultShapes(b, op, shapes)))
    for (auto [size, extent] : llvm::zip_equal(type.getShape(), shapes[0]))
      if (ShapedType::isDynamic(size))
        sizes.push_back(getValueOrCreateConstantIndexOp(b, b.getLoc(), extent));
  return memref::AllocOp::create(b, type, sizes,
                                 b.getI64IntegerAttr(kCacheLine));
}

void Site::replaceByCall(func::FuncOp callee) {
  ImplicitLocOpBuilder b(op->getLoc(), op);
  SmallVector<Value> arguments;
  for (auto [use, type] : llvm::zip(passed, callee.getArgumentTypes())) {
    Value value = skipToTensor(use->get());
    if (isa<TensorType>(value.getType()))
      value = bufferization::ToBufferOp::create(b, type, value,
                                                /*read_only=*/true);
    arguments.push_back(value);
  }
  arguments.push_back(destination ? destination : allocateResult(b, op));

  if (Operation *scope = findCallScope(); scope != op) {
    OpBuilder outside(scope);
    func::CallIndirectOp::create(
        b,
        func::ConstantOp::create(outside, op->getLoc(),
                                 callee.getFunctionType(), callee.getName()),
        arguments);
  } else {
    func::CallOp::create(b, callee, arguments);
  }
  if (!destination)
    op->getResult(0).replaceAllUsesWith(bufferization::ToTensorOp::create(
        b, op->getResult(0).getType(), arguments.back(), /*restrict=*/true,
        /*writable=*/true));

  auto leftovers = llvm::to_vector(llvm::reverse(absorbed));
  for (Value constant : constants)
    leftovers.push_back(constant.getDefiningOp());
  for (Operation *leftover : leftovers)
    if (leftover->use_empty())
      leftover->erase();
}
