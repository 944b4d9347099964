// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Runs AMX's instructions on a processor that lacks them.

#ifndef CONVND_SIMULATOR_AMX_H
#define CONVND_SIMULATOR_AMX_H

#include <utility>
#include <vector>

namespace llvm {
class Module;
} // namespace llvm

namespace mlir::convnd::simulator {

/// Turns AMX's intrinsics into calls of an emulator, which ends the process
/// wherever the processor would fault.
void emulateAMX(llvm::Module &module);

/// The functions that such code must be linked against.
std::vector<std::pair<const char *, void *>> getAMXSymbols();

} // namespace mlir::convnd::simulator

#endif // CONVND_SIMULATOR_AMX_H
