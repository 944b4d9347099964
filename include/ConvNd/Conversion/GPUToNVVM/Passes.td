// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// What upstream's lowering to NVVM leaves to do.

#ifndef CONVND_CONVERSION_GPUTONVVM_PASSES_TD
#define CONVND_CONVERSION_GPUTONVVM_PASSES_TD

include "mlir/Pass/PassBase.td"

def FinishNVVM : Pass<"convnd-finish-nvvm", "::mlir::gpu::GPUModuleOp"> {
  let summary = "Adapts kernels in the LLVM dialect to NVIDIA's conventions";
  let description = [{
    - Passes tensor maps by value, as grid constants.
    - Aligns dynamic shared memory for the 128-byte swizzle.
    - Makes a load whose lanes share one mask a single predicated instruction.
      LLVM would branch around each lane.
    - Rejects a call of an undefined function, which no driver could load.
  }];
  let dependentDialects = [
    "::mlir::LLVM::LLVMDialect", "::mlir::NVVM::NVVMDialect"
  ];
}

#endif // CONVND_CONVERSION_GPUTONVVM_PASSES_TD
