// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Changes the operands and the regions of an implicit GEMM.

#ifndef CONVND_DIALECT_CONVND_UTILS_GEMM_H
#define CONVND_DIALECT_CONVND_UTILS_GEMM_H

#include "ConvNd/Dialect/ConvNd/IR/Ops.h"

namespace mlir::convnd {

/// What a prologue or an epilogue reads or writes besides the sums.
template <typename AttrT>
struct Described {
  bool operator==(const Described &other) const {
    return value == other.value && attr == other.attr;
  }

  Value value;
  AttrT attr;
};
using Extra = Described<LayoutAttr>;
using Output = Described<OutputAttr>;

/// The parts of an op that fusion adds to, and that splitting takes from.
struct GemmParts {
  static GemmParts of(ImplicitGemmOp op);

  /// Builds an op like `like`, with these parts and copies of its regions. The
  /// caller makes those fit, and fills a new prologue.
  ImplicitGemmOp build(OpBuilder &builder, ImplicitGemmOp like) const;

  Extra input, filter;
  bool hasPrologue;
  SmallVector<Extra> prologueExtras, extras;
  SmallVector<Output> outputs;
};

/// The map from the indices of a tensor of layout `from` to those of one of
/// layout `to`. Null unless `from` has each of those dimensions.
AffineMap getMapBetween(LayoutAttr from, LayoutAttr to);

/// The map that moves the channels of a shape last, or null if that gains
/// nothing.
AffineMap getChannelsLast(ShapedType type, LayoutAttr layout);

/// Whether `op` is of a kind that the back ends make kernels of.
bool becomesKernel(Operation *op);

} // namespace mlir::convnd

#endif // CONVND_DIALECT_CONVND_UTILS_GEMM_H
