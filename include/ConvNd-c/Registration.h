// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Adds ConvNd to a compiler that uses MLIR's C API.

#ifndef CONVND_C_REGISTRATION_H
#define CONVND_C_REGISTRATION_H

#include "ConvNd-c/Runtime.h"
#include "mlir-c/IR.h"

/// Adds ConvNd's dialects, and the upstream ones that its pipelines need.
CONVND_EXTERN void convndRegisterDialects(MlirDialectRegistry registry);

/// Makes ConvNd's passes and pipelines available by name.
CONVND_EXTERN void convndRegisterPasses(void);

#endif // CONVND_C_REGISTRATION_H
