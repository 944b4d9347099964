// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Lowers kernels to the LLVM and NVVM dialects, with no device library.

#ifndef CONVND_CONVERSION_GPUTONVVM_PASSES_H
#define CONVND_CONVERSION_GPUTONVVM_PASSES_H

#include "mlir/Pass/Pass.h"

namespace mlir::gpu {
class GPUModuleOp;
} // namespace mlir::gpu

namespace mlir::convnd {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "ConvNd/Conversion/GPUToNVVM/Passes.h.inc"

} // namespace mlir::convnd

#endif // CONVND_CONVERSION_GPUTONVVM_PASSES_H
