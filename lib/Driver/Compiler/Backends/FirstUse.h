// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Tries out the CPU instructions that the tests have never run on hardware.

#ifndef CONVND_LIB_DRIVER_COMPILER_BACKENDS_FIRSTUSE_H
#define CONVND_LIB_DRIVER_COMPILER_BACKENDS_FIRSTUSE_H

#include "ConvNd/Runtime/Status.h"
#include "mlir/IR/MLIRContext.h"

namespace llvm {
class Module;
} // namespace llvm

namespace mlir::convnd {

/// If `code` has such an instruction, runs a small layer with and without it,
/// once in the process. Fails if the results differ.
runtime::Status checkOnFirstUse(const llvm::Module &code, StringRef chip,
                                MLIRContext &context);

} // namespace mlir::convnd

#endif // CONVND_LIB_DRIVER_COMPILER_BACKENDS_FIRSTUSE_H
