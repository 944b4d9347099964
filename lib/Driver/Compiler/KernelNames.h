// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Names a program's kernels after their layers, for profilers to show.

#ifndef CONVND_LIB_DRIVER_COMPILER_KERNELNAMES_H
#define CONVND_LIB_DRIVER_COMPILER_KERNELNAMES_H

#include "ConvNd/Driver/Compiler/Compiler.h"

namespace mlir::convnd {

/// Renames the kernels of each jet that is PTX. Jets are cached without names,
/// since layers of any name may share one.
void nameKernels(runtime::Program &program, ArrayRef<Layer> layers);

} // namespace mlir::convnd

#endif // CONVND_LIB_DRIVER_COMPILER_KERNELNAMES_H
