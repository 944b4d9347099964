// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Compiles MLIR to a session, in the caller's process.

#ifndef CONVND_C_COMPILER_H
#define CONVND_C_COMPILER_H

#include "ConvNd-c/Runtime.h"

#include <stddef.h>

/// `source` is MLIR as text or bytecode. `options` is null, or a list that ends
/// in null, of these flags of convnd-runner without their dashes: entry=NAME,
/// target=NAME, chip=NAME, constant=INDEX, fast-math, tuning-db=PATH, no-cache.
CONVND_EXTERN ConvNdError *convndCompile(const char *source, size_t sourceBytes,
                                         const char *const *options,
                                         ConvNdSession **session);

#endif // CONVND_C_COMPILER_H
