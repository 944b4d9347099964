// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Writes a compiled program's files.

#ifndef CONVND_LIB_RUNNER_EMIT_H
#define CONVND_LIB_RUNNER_EMIT_H

#include "ConvNd/Runner/Runner.h"
#include "ConvNd/Runtime/Program.h"
#include "ConvNd/Runtime/Status.h"

namespace mlir::convnd {

/// Writes the binary of `program` to the options' PATH (several to PATH.0,
/// PATH.1, ...), the launch description to PATH.json and an object's header to
/// PATH.h, and lists them in `written`.
runtime::Status writeProgram(runtime::Program &program,
                             const RunnerOptions &options,
                             std::vector<std::string> &written);

} // namespace mlir::convnd

#endif // CONVND_LIB_RUNNER_EMIT_H
