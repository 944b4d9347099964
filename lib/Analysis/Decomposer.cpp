// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Maps the values of the IR to atoms, views and tensors.

#include "Decomposer.h"

#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Interfaces/DestinationStyleOpInterface.h"
#include "llvm/ADT/StringSwitch.h"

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
