// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Checks every family of kernels on the local device.

#ifndef CONVND_RUNNER_SELFTEST_H
#define CONVND_RUNNER_SELFTEST_H

#include "ConvNd/Runner/Runner.h"

namespace mlir::convnd {

/// Prints a line for each check as it ends, so that a crash loses none. Of
/// `options` it takes the target, the device and the seed.
ExitStatus runSelfTest(const RunnerOptions &options, MLIRContext &context);

} // namespace mlir::convnd

#endif // CONVND_RUNNER_SELFTEST_H
