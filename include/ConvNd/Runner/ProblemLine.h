// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// One convolution, described by a MIOpenDriver command or a benchdnn
// descriptor.

#ifndef CONVND_RUNNER_PROBLEMLINE_H
#define CONVND_RUNNER_PROBLEMLINE_H

#include "ConvNd/Runtime/Status.h"
#include "mlir/IR/BuiltinOps.h"

namespace mlir::convnd {

/// A forward problem in PyTorch's terms, and which of its passes to compute.
struct ProblemLine {
  static runtime::Result<ProblemLine> parse(StringRef line);

  /// Builds `@main`. It takes (x, w), (dy, w) or (x, dy) for one pass, and
  /// (x, w, dy) for several; a bias follows w. Fails with a diagnostic.
  OwningOpRef<ModuleOp> build(MLIRContext *context) const;

  struct Axis {
    int64_t input = 1, filter = 1, stride = 1, dilation = 1;
    /// A transposed convolution's padding crops its result.
    int64_t padLow = 0, padHigh = 0;

    int64_t getSpan() const { return (filter - 1) * dilation + 1; }
  };

  enum Pass : unsigned { Forward = 1, InputGradient = 2, FilterGradient = 4 };

  /// `c` and `k` are totals over the groups.
  int64_t n = 1, c = 1, k = 1, groups = 1;
  SmallVector<Axis, 3> axes;
  bool isTransposed = false, hasBias = false;
  unsigned passes = Forward;
  /// Types as MLIR spells them.
  std::string inputType = "f32", filterType = "f32", resultType = "f32";
  /// Layouts as a letter for each dimension: n, c, k or an axis's digit. A
  /// capital letter also holds the group.
  std::string inputLayout, filterLayout, resultLayout;
};

} // namespace mlir::convnd

#endif // CONVND_RUNNER_PROBLEMLINE_H
