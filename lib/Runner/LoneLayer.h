// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// One convolution of a network as a function of its own, for the tuner.

#ifndef CONVND_LIB_RUNNER_LONELAYER_H
#define CONVND_LIB_RUNNER_LONELAYER_H

#include "ConvNd/Runner/Runner.h"
#include "Execution.h"

namespace mlir::convnd {

/// A trial of it costs one layer's time. In place, the interpreter would have
/// to compute nearly the whole network to check any output.
struct LoneLayer {
  /// Gives null if the layer does not compile alone. The copy has random
  /// operands, which are dense, and as large as in the call that `sizes` are
  /// of.
  static std::unique_ptr<LoneLayer> create(const Compilation &network,
                                           int32_t origin,
                                           const runtime::Sizes &sizes,
                                           runtime::Device &device,
                                           const RunnerOptions &options);

  OwningOpRef<ModuleOp> module;
  std::unique_ptr<Compilation> compilation;
  int32_t origin = 0;
  std::vector<Array> inputs;
  std::optional<Execution> execution;
};

} // namespace mlir::convnd

#endif // CONVND_LIB_RUNNER_LONELAYER_H
