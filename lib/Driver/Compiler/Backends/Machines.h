// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Registers the back ends of LLVM that ConvNd compiles for.

#ifndef CONVND_LIB_DRIVER_COMPILER_BACKENDS_MACHINES_H
#define CONVND_LIB_DRIVER_COMPILER_BACKENDS_MACHINES_H

namespace mlir::convnd {

/// Any thread may call it, any number of times.
void initializeMachines();

} // namespace mlir::convnd

#endif // CONVND_LIB_DRIVER_COMPILER_BACKENDS_MACHINES_H
