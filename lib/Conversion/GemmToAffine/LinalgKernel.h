// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// A threaded, vectorised kernel for one linalg op.

#ifndef CONVND_LIB_CONVERSION_GEMMTOAFFINE_LINALGKERNEL_H
#define CONVND_LIB_CONVERSION_GEMMTOAFFINE_LINALGKERNEL_H

#include "ConvNd/Codegen/Emitter.h"
#include "ConvNd/Conversion/GemmToAffine/CPUTarget.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace mlir::convnd::cpu {

/// Whether the op's operands are strided buffers of scalars, indexed linearly,
/// and each iteration of the parallel loops writes elements of its own.
bool canEmitLinalgKernel(linalg::LinalgOp op);

void emitLinalgKernel(Emitter &emitter, linalg::LinalgOp op,
                      const CPUTarget &target);

} // namespace mlir::convnd::cpu

#endif // CONVND_LIB_CONVERSION_GEMMTOAFFINE_LINALGKERNEL_H
