// On a GPU, one launch fetches the state of all layers, and one stores it.

// RUN: convnd-opt %s --convnd-stream='axis=1 chunk=8' -o %t
// RUN: convnd-opt %t --convnd-front-pipeline --convnd-bundle-small-ops | FileCheck %s
// RUN: convnd-runner %t --verify --no-fallback --target=simulator --chip=sm_80

// CHECK: convnd_gpu.bundle
// CHECK: convnd.implicit_gemm
// CHECK-NOT: memref.copy
// CHECK: convnd.implicit_gemm
// CHECK-NOT: memref.copy
// CHECK: convnd.implicit_gemm
// CHECK-NOT: memref.copy
// CHECK: convnd_gpu.bundle
func.func @step(%x: tensor<2x?x8xf32>, %w: tensor<8x3x8xf32>) -> tensor<2x?x8xf32> {
  %a = convnd.conv %x, %w layout [n, 0, c] x [k, 0, c] -> [n, 0, k] padding [[2, 0]]
      : (tensor<2x?x8xf32>, tensor<8x3x8xf32>) -> tensor<2x?x8xf32>
  %b = convnd.conv %a, %w layout [n, 0, c] x [k, 0, c] -> [n, 0, k] padding [[2, 0]]
      : (tensor<2x?x8xf32>, tensor<8x3x8xf32>) -> tensor<2x?x8xf32>
  %c = convnd.conv %b, %w layout [n, 0, c] x [k, 0, c] -> [n, 0, k] padding [[2, 0]]
      : (tensor<2x?x8xf32>, tensor<8x3x8xf32>) -> tensor<2x?x8xf32>
  return %c : tensor<2x?x8xf32>
}
