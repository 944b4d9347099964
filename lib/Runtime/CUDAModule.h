// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Loads CUDA binaries and launches their kernels.

#ifndef CONVND_LIB_RUNTIME_CUDAMODULE_H
#define CONVND_LIB_RUNTIME_CUDAMODULE_H

#include "CUDADriver.h"
#include "ConvNd/Runtime/Device.h"

namespace mlir::convnd::runtime::cuda {

/// `queue` must outlive the module.
Result<std::unique_ptr<Module>> loadModule(const Queue &queue,
                                           const Binary &binary);

} // namespace mlir::convnd::runtime::cuda

#endif // CONVND_LIB_RUNTIME_CUDAMODULE_H
