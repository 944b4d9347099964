// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// The cards that NVIDIA's chips come on, for the cost models.

#ifndef CONVND_LIB_CODEGEN_GPU_CARDS_H
#define CONVND_LIB_CODEGEN_GPU_CARDS_H

#include "ConvNd/Codegen/GPU/Coefficients.h"
#include "ConvNd/Codegen/GPU/GPUTarget.h"

namespace mlir::convnd::gpugen {

/// The coefficients of the card that a target most likely is, to judge by its
/// chip and its multiprocessors. They are an H100's if none is listed.
const GPUCoefficients &findCoefficients(const GPUTarget &target);

} // namespace mlir::convnd::gpugen

#endif // CONVND_LIB_CODEGEN_GPU_CARDS_H
