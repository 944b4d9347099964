// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Reads the options of a request, which are flags of convnd-runner.

#ifndef CONVND_LIB_CAPI_OPTIONS_H
#define CONVND_LIB_CAPI_OPTIONS_H

#include "Source.h"

namespace mlir::convnd {

/// Whether a call takes the flags that only convndReport acts on.
enum class Flags { OfCompiler, OfRunner };

/// Fills `options`, and gives the device that the request names.
runtime::Result<std::shared_ptr<SharedDevice>>
openRequest(const ConvNdRequest &request, RunnerOptions &options,
            Flags flags = Flags::OfCompiler);

} // namespace mlir::convnd

#endif // CONVND_LIB_CAPI_OPTIONS_H
