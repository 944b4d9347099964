// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Creates unique atoms, and folds index arithmetic on the way.

#include "AtomBuilder.h"

#include "mlir/IR/BuiltinTypes.h"
#include "llvm/ADT/bit.h"

using namespace mlir;
using namespace mlir::convnd;

AtomBuilder::AtomBuilder(AtomGraph &graph, MLIRContext *context)
    : indexType(IndexType::get(context)),
      booleanType(IntegerType::get(context, 1)), graph(graph) {}

static auto getIdentity(const Atom &atom) {
  return std::make_tuple(atom.opcode, atom.type, ArrayRef(atom.operands),
                         atom.immediate, atom.tensor, atom.flags);
}

static void setDependences(Atom &atom) {
  atom.positions = uint64_t(atom.opcode == Opcode::Position)
                   << (atom.immediate & 63);
  atom.steps = uint64_t(atom.opcode == Opcode::Step) << (atom.immediate & 63);
  atom.usesData = atom.opcode == Opcode::Load;
  atom.usesCarried = atom.opcode == Opcode::Carried;
  for (const Atom *operand : atom.operands) {
    atom.positions |= operand->positions;
    atom.steps |= operand->steps;
    atom.usesData |= operand->usesData;
    atom.usesCarried |= operand->usesCarried;
    atom.usesReduction |= operand->usesReduction;
  }
  if (atom.getKind() == AtomKind::Reduce) {
    atom.steps = 0;
    atom.usesCarried = false;
    atom.usesReduction = true;
  }
}

const Atom *AtomBuilder::create(Atom atom) {
  if (const Atom *simpler = fold(atom))
    return simpler;
  size_t hash = llvm::hash_value(getIdentity(atom));
  for (auto [_, other] : llvm::make_range(unique.equal_range(hash)))
    if (getIdentity(*other) == getIdentity(atom))
      return other;
  atom.number = graph.atoms.size();
  setDependences(atom);
  return unique.emplace(hash, &graph.atoms.emplace_back(std::move(atom)))
      ->second;
}

const Atom *AtomBuilder::create(Opcode opcode, Type type,
                                ArrayRef<const Atom *> operands,
                                int64_t immediate) {
  return create(
      Atom{opcode, type, {operands.begin(), operands.end()}, immediate});
}

const Atom *AtomBuilder::create(Opcode opcode,
                                ArrayRef<const Atom *> operands) {
  return create(opcode, operands.back()->type, operands);
}

const Atom *AtomBuilder::fold(const Atom &atom) {
  switch (atom.opcode) {
  case Opcode::CastF:
  case Opcode::CastS:
  case Opcode::CastU:
  case Opcode::Bitcast:
    return atom.operands[0]->type == atom.type ? atom.operands[0] : nullptr;
  case Opcode::Select:
  case Opcode::Pad:
    if (std::optional<int64_t> condition = atom.operands[0]->getInteger())
      return atom.operands[*condition ? 1 : 2];
    return nullptr;
  case Opcode::SubI:
    if (atom.operands[1]->getInteger() == 0)
      return atom.operands[0];
    break;
  default:
    break;
  }
  bool isBinaryIndex = atom.type == indexType && atom.operands.size() == 2;
  return isBinaryIndex ? foldIndex(atom) : nullptr;
}

const Atom *AtomBuilder::foldIndex(const Atom &atom) {
  const Atom *lhs = atom.operands[0], *rhs = atom.operands[1];
  std::optional<int64_t> a = lhs->getInteger(), b = rhs->getInteger();
  auto wrapped = [&](uint64_t value) { return index(int64_t(value)); };
  switch (atom.opcode) {
  case Opcode::AddI:
    if (a == 0 || b == 0)
      return a == 0 ? rhs : lhs;
    return a && b ? wrapped(uint64_t(*a) + *b) : nullptr;
  case Opcode::SubI:
    return a && b ? wrapped(uint64_t(*a) - *b) : nullptr;
  case Opcode::MulI:
    if (a == 0 || b == 1)
      return lhs;
    if (b == 0 || a == 1)
      return rhs;
    return a && b ? wrapped(uint64_t(*a) * *b) : nullptr;
  case Opcode::FloorDiv:
    if (a == 0 || b == 1)
      return lhs;
    return a && b > 0 ? index(llvm::divideFloorSigned(*a, *b)) : nullptr;
  case Opcode::Mod:
    if (a == 0 || b == 1)
      return index(0);
    return a && b > 0 ? index(llvm::mod(*a, *b)) : nullptr;
  case Opcode::MinS:
    return a && b ? index(std::min(*a, *b)) : nullptr;
  case Opcode::MaxS:
    return a && b ? index(std::max(*a, *b)) : nullptr;
  default:
    return nullptr;
  }
}

const Atom *AtomBuilder::integer(Type type, int64_t value) {
  return create(Opcode::Constant, type, {}, value);
}

const Atom *AtomBuilder::real(Type type, double value) {
  return create(Opcode::Constant, type, {}, llvm::bit_cast<int64_t>(value));
}

const Atom *AtomBuilder::index(Index value) {
  return value.atom ? value.atom : integer(indexType, value.literal);
}

const Atom *AtomBuilder::apply(Opcode opcode, Index a, Index b) {
  return create(opcode, {index(a), index(b)});
}

const Atom *AtomBuilder::product(ArrayRef<const Atom *> factors) {
  const Atom *result = index(1);
  for (const Atom *factor : factors)
    result = mul(result, factor);
  return result;
}

const Atom *AtomBuilder::window(Index o, Index stride, Index t, Index dilation,
                                int64_t start) {
  if (index(o)->getInteger() && index(t)->getInteger())
    return add(add(mul(o, stride), mul(t, dilation)), start);
  return create(Opcode::Window, {index(o), index(stride), index(t),
                                 index(dilation), index(start)});
}

const Atom *AtomBuilder::inside(Index position, Index extent) {
  std::optional<int64_t> at = index(position)->getInteger(),
                         size = index(extent)->getInteger();
  if (at && size)
    return boolean(0 <= *at && *at < *size);
  return create(Opcode::Inside, booleanType, {index(position), index(extent)});
}

const Atom *AtomBuilder::multiple(Index position, Index spacing) {
  if (std::optional<int64_t> remainder = mod(position, spacing)->getInteger())
    return boolean(*remainder == 0);
  return create(Opcode::Multiple, booleanType,
                {index(position), index(spacing)});
}

const Atom *AtomBuilder::all(ArrayRef<const Atom *> conditions) {
  Atoms parts;
  for (const Atom *condition : conditions) {
    if (condition == boolean(false))
      return condition;
    if (condition->opcode == Opcode::All)
      llvm::append_range(parts, condition->operands);
    else if (condition != boolean(true))
      parts.push_back(condition);
  }
  if (parts.size() > 1)
    return create(Opcode::All, parts);
  return parts.empty() ? boolean(true) : parts.front();
}

const Atom *AtomBuilder::negate(const Atom *condition) {
  if (std::optional<int64_t> value = condition->getInteger())
    return boolean(!*value);
  return create(Opcode::Xor, {condition, boolean(true)});
}

const Atom *AtomBuilder::compare(Index a, unsigned orderings, Index b) {
  return create(Opcode::CompareS, booleanType, {index(a), index(b)}, orderings);
}

const Atom *AtomBuilder::select(const Atom *condition, const Atom *a,
                                const Atom *b) {
  return create(Opcode::Select, {condition, a, b});
}

const Atom *AtomBuilder::cast(const Atom *value, Type type, bool isUnsigned) {
  Opcode opcode = isUnsigned ? Opcode::CastU : Opcode::CastS;
  if (isa<FloatType>(value->type) && isa<FloatType>(type))
    opcode = Opcode::CastF;
  else if (isa<FloatType>(type))
    opcode = isUnsigned ? Opcode::UnsignedToFloat : Opcode::SignedToFloat;
  else if (isa<FloatType>(value->type))
    opcode = isUnsigned ? Opcode::FloatToUnsigned : Opcode::FloatToSigned;
  return create(opcode, type, value);
}

void AtomBuilder::addTerms(const Atom *sum, const Atom *scale, Atoms &terms) {
  if (sum->opcode != Opcode::AddI)
    return terms.push_back(mul(sum, scale));
  for (const Atom *operand : sum->operands)
    addTerms(operand, scale, terms);
}

const Atom *AtomBuilder::linearize(ArrayRef<const Atom *> coordinates,
                                   ArrayRef<const Atom *> shape) {
  Atoms terms;
  for (auto [dim, coordinate] : llvm::enumerate(coordinates))
    addTerms(coordinate, product(shape.drop_front(dim + 1)), terms);
  // With the innermost step last, the other terms are loop invariants.
  llvm::sort(terms, [](const Atom *a, const Atom *b) {
    return std::tie(a->steps, a->positions, a->number) <
           std::tie(b->steps, b->positions, b->number);
  });
  const Atom *offset = index(0);
  for (const Atom *term : terms)
    offset = add(offset, term);
  return offset;
}

Atoms AtomBuilder::delinearize(const Atom *offset,
                               ArrayRef<const Atom *> shape) {
  Atoms coordinates(shape.size(), index(0));
  auto isUnit = [](const Atom *extent) { return extent->getInteger() == 1; };
  for (size_t dim = shape.size(); dim-- > 0;) {
    if (isUnit(shape[dim]))
      continue;
    bool isOutermost = llvm::all_of(shape.take_front(dim), isUnit);
    coordinates[dim] = isOutermost ? offset : mod(offset, shape[dim]);
    offset = div(offset, shape[dim]);
  }
  return coordinates;
}

Atoms AtomBuilder::positions(ArrayRef<const Atom *> shape) {
  Atoms coordinates;
  for (auto [dim, extent] : llvm::enumerate(shape))
    coordinates.push_back(extent->getInteger() == 1
                              ? index(0)
                              : create(Opcode::Position, indexType, {}, dim));
  return coordinates;
}

const Atom *AtomBuilder::step(const Atom *extent, Atoms &reduction) {
  if (extent->getInteger() == 1)
    return index(0);
  reduction.push_back(extent);
  return create(Opcode::Step, indexType, {}, reduction.size() - 1);
}
