// A layer that runs twice packs its weights once.

// RUN: convnd-runner %s --verify --no-fallback | FileCheck %s
// CHECK: 2 kernels, 1 more at setup

func.func @twice(%x: tensor<1x9x16xf32>, %w: tensor<16x16x3xf32> {convnd.constant})
    -> tensor<1x9x16xf32> {
  %y = convnd.conv %x, %w layout [n, 0, c] x [k, c, 0] -> [n, 0, k] padding [[1, 1]]
      : (tensor<1x9x16xf32>, tensor<16x16x3xf32>) -> tensor<1x9x16xf32>
  %z = convnd.conv %y, %w layout [n, 0, c] x [k, c, 0] -> [n, 0, k] padding [[1, 1]]
      : (tensor<1x9x16xf32>, tensor<16x16x3xf32>) -> tensor<1x9x16xf32>
  return %z : tensor<1x9x16xf32>
}
