// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// The system call by which a process asks Linux for AMX's tile registers.

#ifndef CONVND_LIB_CODEGEN_CPU_AMXPERMISSION_H
#define CONVND_LIB_CODEGEN_CPU_AMXPERMISSION_H

#include <cstdint>

namespace mlir::convnd::cpu {

/// `arch_prctl(ARCH_REQ_XCOMP_PERM, XFEATURE_XTILEDATA)` on x86-64, whose
/// headers another host lacks.
constexpr int64_t kArchPrctl = 158, kRequestPermission = 0x1023, kTileData = 18;

} // namespace mlir::convnd::cpu

#endif // CONVND_LIB_CODEGEN_CPU_AMXPERMISSION_H
