// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Runs the threads of a grid. Simulated kernels call these functions.

#ifndef CONVND_LIB_SIMULATOR_GRID_H
#define CONVND_LIB_SIMULATOR_GRID_H

#include "Intrinsic.h"

namespace mlir::convnd::simulator {

/// A thread's code, which takes the kernel's arguments as words.
using ThreadCode = void (*)(const int64_t *);

/// `words` are as `launchAsGrid` describes them.
void runGrid(ThreadCode code, const int64_t *words, int64_t numArguments,
             int64_t warpSize);

/// Carries out `getIntrinsics()[number]` for the running thread.
void runIntrinsic(int64_t number, const char *name, Call *call,
                  int64_t numArguments, int64_t resultBytes);

} // namespace mlir::convnd::simulator

#endif // CONVND_LIB_SIMULATOR_GRID_H
