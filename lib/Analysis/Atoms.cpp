// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Names of opcodes, and walks over the atom graph.

#include "ConvNd/Analysis/Atoms.h"

#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/MathExtras.h"

using namespace mlir;
using namespace mlir::convnd;

namespace {
struct OpcodeInfo {
  AtomKind kind;
  StringLiteral spelling;
  bool symmetric;
};
} // namespace

static const OpcodeInfo &getInfo(Opcode opcode) {
  static constexpr OpcodeInfo table[] = {
#define OPCODE(Name, Kind, spelling) {AtomKind::Kind, spelling, false},
#define SYMMETRIC(Name, Kind, spelling) {AtomKind::Kind, spelling, true},
#include "ConvNd/Analysis/Opcodes.def"
  };
  return table[static_cast<unsigned>(opcode)];
}

AtomKind convnd::getKind(Opcode opcode) { return getInfo(opcode).kind; }

bool convnd::isSymmetric(Opcode opcode) { return getInfo(opcode).symmetric; }

StringRef convnd::getSpelling(Opcode opcode) {
  return getInfo(opcode).spelling;
}

StringRef convnd::getSpelling(AtomKind kind) {
  static constexpr StringLiteral names[] = {"Read", "Write", "Slide", "Mul",
                                            "Add",  "Exp",   "Cmp",   "Reduce"};
  return names[static_cast<unsigned>(kind)];
}

unsigned convnd::getElementBytes(Type type) {
  if (type.isIndex())
    return sizeof(int64_t);
  return llvm::PowerOf2Ceil(llvm::divideCeil(type.getIntOrFloatBitWidth(), 8));
}

std::optional<int64_t> Atom::getInteger() const {
  if (opcode != Opcode::Constant || !type.isIntOrIndex())
    return std::nullopt;
  return immediate;
}

std::vector<const Atom *>
convnd::getReachableAtoms(ArrayRef<const Atom *> roots) {
  std::vector<const Atom *> found;
  llvm::DenseSet<const Atom *> seen;
  SmallVector<const Atom *> pending(roots);
  while (!pending.empty()) {
    const Atom *atom = pending.pop_back_val();
    if (!seen.insert(atom).second)
      continue;
    found.push_back(atom);
    llvm::append_range(pending, atom->operands);
  }
  llvm::sort(found, [](const Atom *a, const Atom *b) {
    return a->number < b->number;
  });
  return found;
}

std::vector<const AtomTensor *> AtomGraph::getLiveTensors() const {
  std::vector<bool> live(tensors.size());
  auto markReads = [&](ArrayRef<const Atom *> roots) {
    for (const Atom *atom : getReachableAtoms(roots))
      if (atom->tensor)
        live[atom->tensor->number] = true;
  };
  for (const Result &result : results) {
    live[result.tensor->number] = true;
    markReads(result.shape);
  }
  std::vector<const AtomTensor *> found;
  for (const AtomTensor &tensor : llvm::reverse(tensors)) {
    if (!live[tensor.number])
      continue;
    found.push_back(&tensor);
    if (!tensor.formula)
      continue;
    markReads(tensor.formula);
    markReads(tensor.shape);
    markReads(tensor.reduction);
  }
  std::reverse(found.begin(), found.end());
  return found;
}
