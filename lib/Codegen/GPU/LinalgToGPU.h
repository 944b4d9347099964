// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Kernels for the ops around a convolution.

#ifndef CONVND_LIB_CODEGEN_GPU_LINALGTOGPU_H
#define CONVND_LIB_CODEGEN_GPU_LINALGTOGPU_H

#include "ConvNd/Dialect/GPU/GPUOps.h"
#include "Launch.h"

namespace mlir::convnd::gpugen {

/// Emits launches that do what a `linalg.generic` or a `convnd.reduce` does. It
/// takes the op's body apart.
LogicalResult lowerGeneric(GPUEmitter &emitter, Operation *op);
LogicalResult lowerBundle(GPUEmitter &emitter, BundleOp op);

} // namespace mlir::convnd::gpugen

#endif // CONVND_LIB_CODEGEN_GPU_LINALGTOGPU_H
