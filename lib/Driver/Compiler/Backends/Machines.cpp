// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Registers the back ends of LLVM that ConvNd compiles for. Naming no others
// keeps them out of a static link.

#include "Machines.h"

#include "llvm/Config/Targets.h"
#include "llvm/Support/TargetSelect.h"

#include <mutex>

#define INITIALIZE_PRINTING(Name)                                              \
  LLVMInitialize##Name##TargetInfo();                                          \
  LLVMInitialize##Name##Target();                                              \
  LLVMInitialize##Name##TargetMC();                                            \
  LLVMInitialize##Name##AsmPrinter()

#define INITIALIZE(Name)                                                       \
  INITIALIZE_PRINTING(Name);                                                   \
  LLVMInitialize##Name##AsmParser();                                           \
  LLVMInitialize##Name##Disassembler()

void mlir::convnd::initializeMachines() {
  static std::once_flag once;
  std::call_once(once, [] {
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmPrinter();
    llvm::InitializeNativeTargetAsmParser();
    llvm::InitializeNativeTargetDisassembler();
#if LLVM_HAS_X86_TARGET
    INITIALIZE(X86);
#endif
#if LLVM_HAS_AARCH64_TARGET
    INITIALIZE(AArch64);
#endif
#if LLVM_HAS_AMDGPU_TARGET
    INITIALIZE(AMDGPU);
#endif
#if LLVM_HAS_NVPTX_TARGET
    INITIALIZE_PRINTING(NVPTX);
#endif
  });
}
