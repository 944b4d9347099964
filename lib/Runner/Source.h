// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Loads the module that the runner was given, and finds its functions.

#ifndef CONVND_LIB_RUNNER_SOURCE_H
#define CONVND_LIB_RUNNER_SOURCE_H

#include "ConvNd/Runner/Runner.h"
#include "llvm/Support/SourceMgr.h"

namespace mlir::convnd {

/// The failure of a step that has already emitted its diagnostics.
inline constexpr StringLiteral kDiagnosed = "see the diagnostics";

struct LoadedModule {
  static runtime::Result<LoadedModule>
  load(const RunnerOptions &options,
       const std::shared_ptr<llvm::SourceMgr> &files, MLIRContext &context);

  OwningOpRef<ModuleOp> module;
  /// The function to compile, and the one to verify it against.
  func::FuncOp entry, reference;
};

} // namespace mlir::convnd

#endif // CONVND_LIB_RUNNER_SOURCE_H
