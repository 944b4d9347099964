// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Lowers kernels to the LLVM and NVVM dialects, with no device library.

#ifndef CONVND_CONVERSION_GPUTONVVM_PASSES_TD
#define CONVND_CONVERSION_GPUTONVVM_PASSES_TD

include "mlir/Pass/PassBase.td"

def GPUToNVVM : Pass<"convnd-gpu-to-nvvm", "::mlir::gpu::GPUModuleOp"> {
  let summary = "Lowers kernels to the LLVM and NVVM dialects";
  let description = [{
    Converts `gpu`, `cf`, `memref` and `vector` by upstream's patterns, with
    buffers as bare pointers. `arith` and `math` must be converted already. Then:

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
