// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Lays out a plan's temporary and persistent buffers.

#ifndef CONVND_LIB_RUNTIME_WORKSPACE_H
#define CONVND_LIB_RUNTIME_WORKSPACE_H

#include "ConvNd/Runtime/Sizes.h"

namespace mlir::convnd::runtime {

/// Fills in the offsets and totals of `sizes` from its values. Temporaries that
/// are never live at the same step share memory.
Status planMemory(const Program &program, Sizes &sizes);

} // namespace mlir::convnd::runtime

#endif // CONVND_LIB_RUNTIME_WORKSPACE_H
