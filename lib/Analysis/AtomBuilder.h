// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Creates unique atoms, and folds index arithmetic on the way.

#ifndef CONVND_LIB_ANALYSIS_ATOMBUILDER_H
#define CONVND_LIB_ANALYSIS_ATOMBUILDER_H

#include "ConvNd/Analysis/Atoms.h"

#include <unordered_map>

namespace mlir::convnd {

using Atoms = SmallVector<const Atom *>;

class AtomBuilder {
public:
  /// An index atom, or a literal that stands for one.
  struct Index {
    Index(const Atom *atom) : atom(atom) {}
    Index(int64_t literal) : literal(literal) {}
    Index(int literal) : literal(literal) {}

    const Atom *atom = nullptr;
    int64_t literal = 0;
  };

  AtomBuilder(AtomGraph &graph, MLIRContext *context);

  /// The atom of the graph that equals `atom`, or a simpler one.
  const Atom *create(Atom atom);
  const Atom *create(Opcode opcode, Type type, ArrayRef<const Atom *> operands,
                     int64_t immediate = 0);
  /// An atom of the type of its last operand.
  const Atom *create(Opcode opcode, ArrayRef<const Atom *> operands);

  const Atom *integer(Type type, int64_t value);
  const Atom *real(Type type, double value);
  const Atom *zero(Type type) { return integer(type, 0); }
  const Atom *boolean(bool value) { return integer(booleanType, -int(value)); }
  const Atom *index(Index value);

  const Atom *add(Index a, Index b) { return apply(Opcode::AddI, a, b); }
  const Atom *sub(Index a, Index b) { return apply(Opcode::SubI, a, b); }
  const Atom *mul(Index a, Index b) { return apply(Opcode::MulI, a, b); }
  const Atom *div(Index a, Index b) { return apply(Opcode::FloorDiv, a, b); }
  const Atom *mod(Index a, Index b) { return apply(Opcode::Mod, a, b); }
  const Atom *min(Index a, Index b) { return apply(Opcode::MinS, a, b); }
  const Atom *max(Index a, Index b) { return apply(Opcode::MaxS, a, b); }
  const Atom *product(ArrayRef<const Atom *> factors);

  const Atom *window(Index o, Index stride, Index t, Index dilation,
                     int64_t start);
  const Atom *inside(Index position, Index extent);
  const Atom *multiple(Index position, Index spacing);
  const Atom *all(ArrayRef<const Atom *> conditions);
  const Atom *negate(const Atom *condition);
  /// Whether the signed ordering of `a` against `b` is one of `orderings`.
  const Atom *compare(Index a, unsigned orderings, Index b);
  const Atom *select(const Atom *condition, const Atom *a, const Atom *b);

  /// Converts a number to `type`.
  const Atom *cast(const Atom *value, Type type, bool isUnsigned = false);

  /// The row-major offset of `coordinates` in `shape`, and the inverse.
  const Atom *linearize(ArrayRef<const Atom *> coordinates,
                        ArrayRef<const Atom *> shape);
  Atoms delinearize(const Atom *offset, ArrayRef<const Atom *> shape);

  /// The coordinates of the element being written, in a tensor of `shape`.
  Atoms positions(ArrayRef<const Atom *> shape);
  /// A variable over `extent`, which joins `reduction` unless it is 1.
  const Atom *step(const Atom *extent, Atoms &reduction);

  const Type indexType, booleanType;

private:
  const Atom *apply(Opcode opcode, Index a, Index b);
  const Atom *fold(const Atom &atom);
  const Atom *foldIndex(const Atom &atom);
  void addTerms(const Atom *sum, const Atom *scale, Atoms &terms);

  AtomGraph &graph;
  std::unordered_multimap<size_t, const Atom *> unique;
};

} // namespace mlir::convnd

#endif // CONVND_LIB_ANALYSIS_ATOMBUILDER_H
