// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// The extents of a network's tensors, as functions of the length of its input.

#ifndef CONVND_LIB_TRANSFORMS_RANGES_SIGNALLENGTHS_H
#define CONVND_LIB_TRANSFORMS_RANGES_SIGNALLENGTHS_H

#include "OpAxis.h"

namespace mlir::convnd {

/// Each length is an expression in `d0`, the input's. A minimum or a maximum
/// becomes the side that long inputs take.
class SignalLengths {
public:
  SignalLengths(Value input, unsigned dim);

  /// Adds the results of an op, after its operands. `read` is one that has a
  /// length. Fails if the op's sizes are no such expression.
  LogicalResult add(const OpAxis &axis, const AxisRead &read);

  AffineExpr get(Value tensor) const { return lengths.at(tensor).second; }
  int64_t evaluate(Value tensor, int64_t inputLength) const;
  /// Null for an index that does not follow from the length.
  AffineExpr translate(OpFoldResult index);

private:
  AffineExpr find(const OpAxis &axis, const AxisRead &read);
  AffineExpr translateOp(Operation *op);

  MLIRContext *context;
  /// With the dimension that has that length.
  DenseMap<Value, std::pair<unsigned, AffineExpr>> lengths;
  DenseMap<Value, AffineExpr> indices;
};

} // namespace mlir::convnd

#endif // CONVND_LIB_TRANSFORMS_RANGES_SIGNALLENGTHS_H
