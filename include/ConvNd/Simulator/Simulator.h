// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Runs a GPU kernel's LLVM IR on the host, one lane at a time.

#ifndef CONVND_SIMULATOR_SIMULATOR_H
#define CONVND_SIMULATOR_SIMULATOR_H

#include "ConvNd/Runtime/Status.h"

#include <cstdint>
#include <vector>

namespace llvm {
class Function;
class Module;
} // namespace llvm

namespace mlir::convnd::simulator {

/// Turns the intrinsics and shared memory of NVPTX or AMDGPU code into calls of
/// the simulator. The module must have the host's data layout already.
runtime::Status replaceDeviceFeatures(llvm::Module &module);

/// Gives the name of `thread`, which takes an array of `numArguments` words, to
/// a function that runs it for each thread of a grid. That one takes seven more
/// words: the grid's extents, a block's, and the bytes of dynamic shared
/// memory.
void launchAsGrid(llvm::Function &thread, uint64_t numArguments,
                  int64_t warpSize);

/// The functions that such code must be linked against.
std::vector<std::pair<const char *, void *>> getSymbols();

} // namespace mlir::convnd::simulator

#endif // CONVND_SIMULATOR_SIMULATOR_H
