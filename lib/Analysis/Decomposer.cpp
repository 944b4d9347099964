// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Walks a function or an op, and hands each op to the rules of its dialect.

#include "Decomposer.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Interfaces/DestinationStyleOpInterface.h"
#include "mlir/Transforms/RegionUtils.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace mlir::convnd;

/// Leaves a bit for each variable, with room for merged dimensions.
static constexpr int64_t kMaxAtomRank = 32;

Type convnd::getAtomType(Type type) {
  if (isa<RankedTensorType, MemRefType>(type)) {
    if (cast<ShapedType>(type).getRank() > kMaxAtomRank)
      return {};
    type = getElementTypeOrSelf(type);
  }
  if (auto integer = dyn_cast<IntegerType>(type))
    return integer.getWidth() >= 1 && integer.getWidth() <= 64
               ? IntegerType::get(type.getContext(), integer.getWidth())
               : Type();
  return isa<IndexType, Float64Type, Float32Type, Float16Type, BFloat16Type,
             Float8E4M3FNType, Float8E5M2Type>(type)
             ? type
             : Type();
}

//===----------------------------------------------------------------------===//
// Values
//===----------------------------------------------------------------------===//

Atoms Decomposer::getScalars(ValueRange values) {
  return llvm::map_to_vector(values, [&](Value v) { return getScalar(v); });
}

const Atom *Decomposer::getIndex(OpFoldResult value) {
  if (auto attribute = dyn_cast<Attribute>(value))
    return index(llvm::cast<IntegerAttr>(attribute).getInt());
  return getScalar(llvm::cast<Value>(value));
}

Atoms Decomposer::getIndices(ArrayRef<OpFoldResult> values) {
  return llvm::map_to_vector(values,
                             [&](OpFoldResult v) { return getIndex(v); });
}

AtomView Decomposer::getView(Value value) {
  if (isa<ShapedType>(value.getType()))
    return views.lookup(value);
  return getSplat({}, getScalar(value));
}

const Atom *Decomposer::read(Value value, ArrayRef<const Atom *> coordinates) {
  return getView(value).read(coordinates, boolean(true));
}

void Decomposer::bind(Value value, AtomView view) {
  auto type = dyn_cast<ShapedType>(value.getType());
  if (!type)
    return bind(value, view.read({}, guard));
  for (auto [extent, fixed] : llvm::zip_equal(view.shape, type.getShape())) {
    if (ShapedType::isDynamic(fixed))
      continue;
    requireEqual(extent, fixed);
    extent = index(fixed);
  }
  views[value] = view.tensor ? getStored(view.tensor, view.shape) : view;
}

void Decomposer::bindInit(OpOperand &init, AtomView view) {
  Value value = init.get();
  if (isa<TensorType>(value.getType()))
    value = llvm::cast<DestinationStyleOpInterface>(init.getOwner())
                .getTiedOpResult(&init);
  bind(value, std::move(view));
}

void Decomposer::require(Index actual, unsigned allowed, Index expected,
                         StringRef message) {
  const Atom *a = index(actual), *b = index(expected);
  std::optional<int64_t> x = a->getInteger(), y = b->getInteger();
  if (a == b ? allowed & Equal : x && y && allowed & (x < y ? Less : Greater))
    return;
  graph.requirements.push_back({a, b, allowed, message, current});
}

//===----------------------------------------------------------------------===//
// Tensors
//===----------------------------------------------------------------------===//

AtomTensor &Decomposer::addTensor(Type elementType,
                                  ArrayRef<const Atom *> shape) {
  AtomTensor &tensor = graph.tensors.emplace_back();
  tensor.number = graph.tensors.size() - 1;
  tensor.elementType = elementType;
  tensor.shape = Atoms(shape);
  tensor.origin = current;
  return tensor;
}

AtomView Decomposer::getStored(const AtomTensor *tensor,
                               ArrayRef<const Atom *> shape) {
  AtomView view =
      AtomView::get(shape, [this, tensor, shape = Atoms(shape)](
                               ArrayRef<const Atom *> at, const Atom *in) {
        return create(Atom{Opcode::Load,
                           tensor->elementType,
                           {linearize(at, shape), in},
                           /*immediate=*/0,
                           tensor});
      });
  view.tensor = tensor;
  return view;
}

AtomView Decomposer::write(ArrayRef<const Atom *> shape, const Atom *element,
                           ArrayRef<const Atom *> reduction) {
  AtomTensor &tensor = addTensor(element->type, shape);
  tensor.formula = create(Opcode::Store, element);
  if (element->usesReduction)
    tensor.reduction = Atoms(reduction);
  return getStored(&tensor, shape);
}

AtomView Decomposer::materialize(const AtomView &view) {
  if (view.tensor)
    return view;
  return write(view.shape, view.read(positions(view.shape), boolean(true)));
}

AtomView Decomposer::getSplat(ArrayRef<const Atom *> shape,
                              const Atom *element) {
  return AtomView::get(shape, [=](auto, auto) { return element; });
}

AtomView Decomposer::reshape(const AtomView &view,
                             ArrayRef<const Atom *> shape) {
  return getStored(materialize(view).tensor, shape);
}

const Atom *Decomposer::getConstant(TypedAttr value) {
  Type type = getAtomType(value.getType());
  if (auto number = dyn_cast<FloatAttr>(value))
    return real(type, number.getValueAsDouble());
  return integer(type,
                 llvm::cast<IntegerAttr>(value).getValue().getSExtValue());
}

AtomView Decomposer::getConstant(ElementsAttr elements) {
  Type type = getAtomType(elements.getType());
  Atoms shape = llvm::map_to_vector(elements.getShapedType().getShape(),
                                    [&](int64_t size) { return index(size); });
  ArrayRef<char> data;
  if (auto dense = dyn_cast<DenseIntOrFPElementsAttr>(elements)) {
    if (dense.isSplat())
      return getSplat(shape, getConstant(llvm::cast<TypedAttr>(
                                 dense.getSplatValue<Attribute>())));
    // The attribute packs booleans, and a tensor gives each a byte.
    if (type == booleanType)
      dense = llvm::cast<DenseIntOrFPElementsAttr>(
          dense.mapValues(IntegerType::get(type.getContext(), 8),
                          [](const APInt &bit) { return bit.zext(8); }));
    data = dense.getRawData();
  } else if (auto resource = dyn_cast<DenseResourceElementsAttr>(elements)) {
    data = resource.getData();
  }
  if (int64_t(data.size()) != elements.size() * getElementBytes(type))
    return {};
  AtomTensor &tensor = addTensor(type, shape);
  tensor.data = data;
  return getStored(&tensor, shape);
}

//===----------------------------------------------------------------------===//
// The walk
//===----------------------------------------------------------------------===//

LogicalResult Decomposer::decomposeBody(Region &region) {
  if (!region.hasOneBlock())
    return failure();
  for (Operation &op : region.front().without_terminator())
    if (failed(decomposeOp(&op)))
      return failure();
  return success();
}

FailureOr<Atoms> Decomposer::call(Region &region,
                                  ArrayRef<const Atom *> arguments) {
  llvm::SaveAndRestore depth(bodyDepth, bodyDepth + 1);
  for (auto [argument, atom] : llvm::zip(region.getArguments(), arguments))
    bind(argument, atom);
  if (failed(decomposeBody(region)))
    return failure();
  Atoms yielded = getScalars(region.front().getTerminator()->getOperands());
  if (llvm::is_contained(yielded, nullptr))
    return failure();
  return yielded;
}

LogicalResult Decomposer::decomposeCall(Operation *op) {
  auto callee = SymbolTable::lookupNearestSymbolFrom<func::FuncOp>(
      op, llvm::cast<func::CallOp>(op).getCalleeAttr());
  // A callee's writes to a memref would not reach the caller's view.
  if (!callee || callee.isExternal() || llvm::is_contained(callStack, callee) ||
      llvm::any_of(op->getOperandTypes(), llvm::IsaPred<MemRefType>))
    return failure();
  for (auto [from, to] : llvm::zip(op->getOperands(), callee.getArguments()))
    bind(to, getView(from));
  callStack.push_back(callee);
  if (failed(decomposeBody(callee.getBody())))
    return failure();
  callStack.pop_back();
  for (auto [from, to] : llvm::zip(
           callee.front().getTerminator()->getOperands(), op->getResults()))
    bind(to, getView(from));
  return success();
}

/// Unrolls a loop on tensors and scalars whose bounds are constants.
LogicalResult Decomposer::decomposeLoop(Operation *op) {
  auto loop = llvm::cast<scf::ForOp>(op);
  std::optional<APInt> trips = loop.getStaticTripCount();
  std::optional<int64_t> first = getScalar(loop.getLowerBound())->getInteger(),
                         step = getScalar(loop.getStep())->getInteger();
  if (!trips || !first || !step || trips->ugt(tripsLeft) ||
      !isMemoryEffectFree(op) ||
      llvm::any_of(op->getResultTypes(), llvm::IsaPred<MemRefType>))
    return failure();
  tripsLeft -= trips->getZExtValue();
  auto pass = [&](ValueRange from, ValueRange to) {
    auto values =
        llvm::map_to_vector<2>(from, [&](Value v) { return getView(v); });
    for (auto [value, view] : llvm::zip(to, values))
      bind(value, view);
  };
  Value variable = loop.getInductionVar();
  pass(loop.getInitArgs(), loop.getRegionIterArgs());
  for (int64_t trip : llvm::seq<int64_t>(trips->getZExtValue())) {
    bind(variable, integer(variable.getType(), *first + trip * *step));
    if (failed(decomposeBody(loop.getRegion())))
      return failure();
    pass(loop.getYieldedValues(), loop.getRegionIterArgs());
  }
  pass(loop.getRegionIterArgs(), loop.getResults());
  return success();
}

LogicalResult Decomposer::dispatch(Operation *op) {
  auto isShaped = llvm::IsaPred<ShapedType>;
  if (!llvm::all_of(op->getResultTypes(), getAtomType) ||
      (isInBody() && llvm::any_of(op->getResultTypes(), isShaped)))
    return failure();
  if (isa<func::CallOp>(op))
    return decomposeCall(op);
  if (isa<scf::ForOp>(op))
    return decomposeLoop(op);
  auto *rule = llvm::StringSwitch<decltype(&decomposeScalarOp)>(
                   op->getName().getDialectNamespace())
                   .Case("convnd", decomposeConvNdOp)
                   .Case("linalg", decomposeLinalgOp)
                   .Case("tensor", decomposeTensorOp)
                   .Case("memref", decomposeMemRefOp)
                   .Default(decomposeScalarOp);
  return rule(*this, op);
}

LogicalResult Decomposer::decomposeOp(Operation *op) {
  llvm::SaveAndRestore restore(current, op);
  if (succeeded(dispatch(op)))
    return success();
  if (!culprit)
    culprit = op;
  return failure();
}

LogicalResult Decomposer::addInput(Value value) {
  Type type = getAtomType(value.getType());
  if (!type)
    return failure();
  AtomTensor &tensor = addTensor(type, {});
  tensor.isInput = true;
  if (auto shaped = dyn_cast<ShapedType>(value.getType()))
    for (auto [dim, extent] : llvm::enumerate(shaped.getShape()))
      tensor.shape.push_back(
          ShapedType::isStatic(extent)
              ? index(extent)
              : create({Opcode::Extent, indexType, {}, int64_t(dim), &tensor}));
  bind(value, getStored(&tensor, tensor.shape));
  return success();
}

void Decomposer::addResult(Value value, std::optional<unsigned> destination) {
  AtomView view = materialize(getView(value));
  graph.results.push_back({view.tensor, view.shape, destination});
}

LogicalResult Decomposer::decomposeRoot(Operation *root) {
  current = root;
  auto function = dyn_cast<FunctionOpInterface>(root);
  SetVector<Value> used;
  if (function) {
    used.insert_range(function.getArguments());
  } else {
    used.insert_range(root->getOperands());
    getUsedValuesDefinedAbove(root->getRegions(), used);
  }

  for (Value value : used) {
    TypedAttr constant;
    if (getAtomType(value.getType()) &&
        matchPattern(value, m_Constant(&constant)) &&
        isa<IntegerAttr, FloatAttr>(constant)) {
      bind(value, getConstant(constant));
      continue;
    }
    if (failed(addInput(value)))
      return failure();
    graph.inputs.push_back(value);
  }

  callStack.push_back(root);
  if (failed(function ? decomposeBody(function.getFunctionBody())
                      : decomposeOp(root)))
    return failure();

  for (Value value :
       function ? ValueRange(function.front().getTerminator()->getOperands())
                : ValueRange(root->getResults()))
    addResult(value, std::nullopt);
  for (auto [number, input] : llvm::enumerate(graph.inputs))
    if (isa<MemRefType>(input.getType()) &&
        getView(input).tensor != &graph.tensors[number])
      addResult(input, number);
  return success();
}

static std::unique_ptr<AtomGraph> decomposeImpl(Operation *op, bool diagnose) {
  auto graph = std::make_unique<AtomGraph>();
  Decomposer decomposer(*graph, op->getContext());
  if (succeeded(decomposer.decomposeRoot(op)))
    return graph;
  if (diagnose) {
    Operation *culprit = decomposer.getCulprit();
    (culprit ? culprit : op)->emitOpError("has no decomposition into atoms");
  }
  return nullptr;
}

std::unique_ptr<AtomGraph> convnd::decompose(Operation *op) {
  return decomposeImpl(op, /*diagnose=*/true);
}

std::unique_ptr<AtomGraph> convnd::tryDecompose(Operation *op) {
  return decomposeImpl(op, /*diagnose=*/false);
}
