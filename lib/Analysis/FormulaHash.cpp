// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Hashes the atom graph from its results down.
//
// A digest is a number modulo a prime, and the digest of a sum or product of
// indices is the sum or product of their digests. That evaluates an index
// polynomial at a pseudo-random point, so all its spellings get one digest.

#include "ConvNd/Analysis/FormulaHash.h"

#include "ConvNd/Analysis/Atoms.h"
#include "llvm/ADT/APInt.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/BLAKE3.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/raw_ostream.h"

#include <numeric>

using namespace mlir;
using namespace mlir::convnd;

/// Changes whenever a graph's hash or an opcode's meaning does.
static constexpr StringLiteral kVersion = "convnd formula 1";

/// A residue, wide enough to hold the product of two.
using Digest = APInt;
static constexpr unsigned kDigestBits = 256;

static Digest getPrime() { return APInt::getLowBitsSet(kDigestBits, 127); }
static Digest wrap(const Digest &value) { return value.urem(getPrime()); }
static bool isLess(const Digest &a, const Digest &b) { return a.ult(b); }

namespace {
/// BLAKE3 over an encoding that does not depend on the host.
class Stream {
public:
  Stream &operator<<(uint64_t number) {
    std::array<uint8_t, sizeof(number)> bytes;
    llvm::support::endian::write64le(bytes.data(), number);
    hasher.update(bytes);
    return *this;
  }
  Stream &operator<<(StringRef text) {
    *this << text.size();
    hasher.update(text);
    return *this;
  }
  Stream &operator<<(Type type) {
    std::string text;
    llvm::raw_string_ostream(text) << type;
    return *this << text;
  }
  Stream &operator<<(const Digest &digest) {
    return *this << digest.getRawData()[0] << digest.getRawData()[1];
  }
  Stream &operator<<(const SmallVector<Digest> &digests) {
    *this << digests.size();
    for (const Digest &digest : digests)
      *this << digest;
    return *this;
  }

  std::array<uint8_t, 16> getBytes() { return hasher.final<16>(); }
  Digest getDigest() {
    std::array<uint8_t, 16> bytes = getBytes();
    uint64_t words[] = {llvm::support::endian::read64le(&bytes[0]),
                        llvm::support::endian::read64le(&bytes[8])};
    return wrap(APInt(kDigestBits, words));
  }

private:
  llvm::BLAKE3 hasher;
};

/// The digests of one tensor's variables.
struct Labels {
  SmallVector<Digest> positions, steps;
};

class Hasher {
public:
  std::string hash(const AtomGraph &graph);

private:
  Digest hash(const AtomTensor &tensor);
  Digest hash(const Atom *root, const Labels &labels = {});
  SmallVector<Digest> hash(ArrayRef<const Atom *> extents);
  Digest combine(const Atom &atom, SmallVector<Digest> operands);
  SmallVector<size_t> orderSteps(const AtomTensor &tensor, Labels labels);

  DenseMap<const AtomTensor *, Digest> tensors;
};
} // namespace

static Digest getLabel(StringRef kind, uint64_t number) {
  return (Stream() << kind << number).getDigest();
}

static std::optional<Digest> evaluatePolynomial(const Atom &atom,
                                                ArrayRef<Digest> x) {
  if (!atom.type.isIndex() || atom.flags)
    return std::nullopt;
  switch (atom.opcode) {
  case Opcode::Constant:
    return wrap(getPrime() + APInt(kDigestBits, atom.immediate, true));
  case Opcode::AddI:
    return wrap(x[0] + x[1]);
  case Opcode::SubI:
    return wrap(x[0] + getPrime() - x[1]);
  case Opcode::MulI:
    return wrap(x[0] * x[1]);
  case Opcode::Window:
    return wrap(x[0] * x[1] + x[2] * x[3] + x[4]);
  default:
    return std::nullopt;
  }
}

Digest Hasher::combine(const Atom &atom, SmallVector<Digest> operands) {
  if (std::optional<Digest> value = evaluatePolynomial(atom, operands))
    return *value;
  Stream stream;
  stream << getSpelling(atom.opcode) << atom.type << atom.flags;
  switch (atom.opcode) {
  case Opcode::CompareF:
  case Opcode::CompareS:
  case Opcode::CompareU: {
    // `a < b` is `b > a`: say which operand is the smaller in each outcome.
    SmallVector<Digest> smaller;
    if (atom.immediate & Less)
      smaller.push_back(operands[0]);
    if (atom.immediate & Greater)
      smaller.push_back(operands[1]);
    llvm::sort(smaller, isLess);
    llvm::sort(operands, isLess);
    stream << (atom.immediate & (Equal | Unordered)) << smaller;
    break;
  }
  case Opcode::Max:
  case Opcode::Min:
    stream << getSpelling(static_cast<Opcode>(atom.immediate));
    break;
  case Opcode::Fma:
    llvm::sort(operands.begin(), operands.begin() + 2, isLess);
    break;
  default:
    stream << atom.immediate;
  }
  if (isSymmetric(atom.opcode))
    llvm::sort(operands, isLess);
  if (atom.tensor)
    stream << tensors.at(atom.tensor);
  return (stream << operands).getDigest();
}

Digest Hasher::hash(const Atom *root, const Labels &labels) {
  DenseMap<const Atom *, Digest> known;
  for (const Atom *atom : getReachableAtoms(root)) {
    SmallVector<Digest> operands;
    for (const Atom *operand : atom->operands)
      operands.push_back(known.at(operand));
    if (atom->opcode == Opcode::Position)
      known[atom] = labels.positions[atom->immediate];
    else if (atom->opcode == Opcode::Step)
      known[atom] = labels.steps[atom->immediate];
    else
      known[atom] = combine(*atom, std::move(operands));
  }
  return known.at(root);
}

SmallVector<Digest> Hasher::hash(ArrayRef<const Atom *> extents) {
  SmallVector<Digest> digests;
  for (const Atom *extent : extents)
    digests.push_back(hash(extent));
  return digests;
}

/// An order of the reduction variables that follows from how each is used, and
/// not from how the loops were nested. Only a fold has to keep its order.
SmallVector<size_t> Hasher::orderSteps(const AtomTensor &tensor,
                                       Labels labels) {
  SmallVector<size_t> order(tensor.reduction.size());
  std::iota(order.begin(), order.end(), 0);
  if (order.size() < 2 ||
      llvm::any_of(getReachableAtoms(tensor.formula), [](const Atom *atom) {
        return atom->opcode == Opcode::Fold;
      }))
    return order;
  SmallVector<Digest> uses;
  for (size_t step : order) {
    labels.steps.assign(order.size(), getLabel("other step", 0));
    labels.steps[step] = getLabel("this step", 0);
    uses.push_back((Stream() << hash(tensor.formula, labels)
                             << hash(tensor.reduction[step]))
                       .getDigest());
  }
  llvm::sort(order, [&](size_t a, size_t b) {
    return uses[a] == uses[b] ? a < b : isLess(uses[a], uses[b]);
  });
  return order;
}

Digest Hasher::hash(const AtomTensor &tensor) {
  if (tensor.isInput)
    return getLabel("input", tensor.number);
  Stream stream;
  stream << tensor.elementType;
  if (!tensor.formula)
    return (stream << "constant"
                   << StringRef(tensor.data.data(), tensor.data.size()))
        .getDigest();

  // A dimension of extent 1 changes no offset.
  Labels labels;
  SmallVector<Digest> shape, reduction;
  for (const Atom *extent : tensor.shape) {
    labels.positions.push_back(getLabel("position", shape.size()));
    if (extent->getInteger() != 1)
      shape.push_back(hash(extent));
  }
  labels.steps.resize(tensor.reduction.size());
  for (size_t step : orderSteps(tensor, labels)) {
    labels.steps[step] = getLabel("step", reduction.size());
    reduction.push_back(hash(tensor.reduction[step]));
  }
  return (stream << "formula" << shape << reduction
                 << hash(tensor.formula, labels))
      .getDigest();
}

std::string Hasher::hash(const AtomGraph &graph) {
  Stream stream;
  stream << kVersion;
  for (const AtomTensor &tensor : graph.tensors) {
    if (!tensor.isInput)
      break;
    tensors[&tensor] = hash(tensor);
    stream << "input" << tensor.elementType << hash(tensor.shape);
  }
  for (const AtomTensor *tensor : graph.getLiveTensors()) {
    Digest digest = hash(*tensor);
    tensors[tensor] = digest;
  }
  for (const AtomGraph::Result &result : graph.results)
    stream << "result" << tensors.at(result.tensor) << hash(result.shape)
           << (result.destination ? *result.destination + 1 : 0);
  return llvm::toHex(stream.getBytes(), /*LowerCase=*/true);
}

std::string convnd::getFormulaHash(const AtomGraph &graph) {
  return Hasher().hash(graph);
}

std::optional<std::string> convnd::getFormulaHash(Operation *op) {
  if (std::unique_ptr<AtomGraph> graph = tryDecompose(op))
    return getFormulaHash(*graph);
  return std::nullopt;
}
