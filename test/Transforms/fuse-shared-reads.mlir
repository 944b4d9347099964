// RUN: convnd-opt %s --convnd-front-pipeline | FileCheck %s
// RUN: convnd-runner %s --verify
// RUN: convnd-runner %s --verify --target=simulator --chip=sm_90a

// The input gradient reads %x, so it also gives the activation. The filter
// gradient, which needs that, moves behind it.
// CHECK-NOT:  linalg.generic
// CHECK:      convnd.implicit_gemm
// CHECK-SAME:   extras(%{{[^ ]*}} : memref<2x520x16xf32>)
// CHECK-SAME:   outs(%{{[^ ]*}}, %[[Y:[^ ]*]], %{{[^ ]*}} :
// CHECK:        math.exp
// CHECK-NOT:  linalg.generic
// CHECK:      convnd.implicit_gemm ins(%[[Y]],
// CHECK-NOT:  linalg.generic

!image = tensor<2x520x16xf32>
!filter = tensor<16x16xf32>
func.func @f(%x: !image, %dz: !image, %w: !filter) -> (!image, !filter, tensor<16xf32>) {
  %y = math.exp %x : !image
  %dw = convnd.conv %y, %dz layout [c, 0, n] x [c, 0, k] -> [k, 0, n]
      : (!image, !image) -> tensor<16x1x16xf32>
  %flat = tensor.collapse_shape %dw [[0], [1, 2]] : tensor<16x1x16xf32> into !filter
  %dy = convnd.conv %dz, %w layout [n, 0, c] x [c, k] -> [n, 0, k] : (!image, !filter) -> !image
  %dx = arith.mulf %dy, %y : !image
  %product = arith.mulf %dx, %x : !image
  %zeros = arith.constant dense<0.0> : tensor<16xf32>
  %sums = linalg.reduce { arith.addf } ins(%product : !image) outs(%zeros : tensor<16xf32>)
      dimensions = [0, 1]
  return %dx, %flat, %sums : !image, !filter, tensor<16xf32>
}
