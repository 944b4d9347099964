// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Splits a reduction among blocks, and adds the parts in a fixed order.

#ifndef CONVND_LIB_CONVERSION_GEMMTOGPU_SPLITREDUCTION_H
#define CONVND_LIB_CONVERSION_GEMMTOGPU_SPLITREDUCTION_H

#include "ConvNd/Codegen/Problem.h"
#include "Launch.h"

namespace mlir::convnd::gpugen {

class SplitReduction {
public:
  /// Allocates the partial sums, unless there is just one part.
  SplitReduction(GPUEmitter &emitter, const Problem &problem, Idx parts);

  Idx getNumParts() const { return parts; }

  /// The problem whose output takes the sums of one part. If the parts are
  /// counted at run time, it serves only runs with several.
  Problem selectPart(Idx part) const;

  /// The steps `[first, second)` that `part` takes of `steps`.
  std::pair<Idx, Idx> getSteps(Idx part, Idx steps) const;

  /// Launches the kernel that adds the parts and runs the epilogue.
  void finish();

private:
  GPUEmitter &emitter;
  Problem problem;
  Idx parts;
  View partials;
  Idx partSize = 1;
};

} // namespace mlir::convnd::gpugen

#endif // CONVND_LIB_CONVERSION_GEMMTOGPU_SPLITREDUCTION_H
