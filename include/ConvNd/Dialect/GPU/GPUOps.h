// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// What GPU kernels need from the host beyond upstream's gpu dialect.

#ifndef CONVND_DIALECT_GPU_GPUOPS_H
#define CONVND_DIALECT_GPU_GPUOPS_H

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/Dialect/LLVMIR/LLVMTypes.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "ConvNd/Dialect/GPU/GPUDialect.h.inc"

#define GET_OP_CLASSES
#include "ConvNd/Dialect/GPU/GPUOps.h.inc"

namespace mlir::convnd {

/// On a launch: it may start before the previous one ends, because its kernel
/// waits for that before it touches memory.
constexpr StringLiteral kOverlapsAttrName = "convnd.overlaps_previous";

} // namespace mlir::convnd

#endif // CONVND_DIALECT_GPU_GPUOPS_H
