// DEFINE: %{lower} = convnd-opt %s --split-input-file --convnd-gpu-pipeline
// RUN: %{lower} | FileCheck %s --check-prefix=NEUTRAL --implicit-check-not=nvvm --implicit-check-not=nvgpu --implicit-check-not=amdgpu
// RUN: %{lower}=chip=sm_80 2> %t | FileCheck %s --check-prefix=AMPERE
// RUN: FileCheck %s --check-prefix=REMARK < %t
// RUN: %{lower}=chip=gfx942 | FileCheck %s --check-prefix=MFMA
// RUN: %{lower}=chip=gfx1100 | FileCheck %s --check-prefix=WMMA
// RUN: convnd-opt %s --split-input-file --convnd-rocdl-pipeline='chip=gfx90a format=isa fast-math' | FileCheck %s --check-prefix=ISA
// RUN: convnd-opt %s --split-input-file --convnd-rocdl-pipeline | FileCheck %s --check-prefix=OBJECT

// REMARK: remark: using no matrix instruction: f32 stays f32 unless fast math allows TF32

// NEUTRAL: gpu.func @half_staged({{.*}} workgroup({{.*}}xf32, #gpu.address_space<workgroup>>
// NEUTRAL: gpu.barrier
// NEUTRAL: math.fma
// AMPERE: gpu.func @half_staged
// AMPERE: nvgpu.device_async_copy
// AMPERE: nvgpu.ldmatrix
// AMPERE: nvvm.mma.sync
// MFMA: amdgpu.mfma 16x16x16
// WMMA: amdgpu.wmma 16x16x16
// ISA: gfx90a{{.*}}buffer_load{{.*}}v_mfma_f32_16x16x16f16
// OBJECT: gpu.binary @kernels {{.*}}chip = "gfx942"{{.*}}bin = "\7FELF
func.func @half(%x: tensor<2x16x32xf16>, %w: tensor<32x3x32xf16>) -> tensor<2x16x32xf16> {
  %y = convnd.conv %x, %w layout [n, 0, c] x [k, 0, c] -> [n, 0, k] padding [[1, 1]]
     : (tensor<2x16x32xf16>, tensor<32x3x32xf16>) -> tensor<2x16x32xf16>
  return %y : tensor<2x16x32xf16>
}

// -----

// Channels first, and yet neither operand is copied.
// MFMA-LABEL: func.func @single
// MFMA-COUNT-1: gpu.launch_func
// MFMA-NOT: gpu.launch_func
// MFMA: amdgpu.mfma 16x16x4
func.func @single(%x: tensor<2x32x16xf32>, %w: tensor<32x32x1xf32>) -> tensor<2x32x16xf32> {
  %y = convnd.conv %x, %w layout [n, c, 0] x [k, c, 0] -> [n, k, 0]
     : (tensor<2x32x16xf32>, tensor<32x32x1xf32>) -> tensor<2x32x16xf32>
  return %y : tensor<2x32x16xf32>
}
