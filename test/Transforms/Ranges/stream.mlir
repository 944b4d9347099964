// RUN: convnd-opt %s --split-input-file --convnd-stream='axis=1 chunk=4' --cse --canonicalize \
// RUN:   | FileCheck %s

// Causal padding becomes state, and needs no delay.
// CHECK-LABEL: func @causal(
// CHECK-SAME: %[[X:[^:]*]]: tensor<2x4x3xf32>, %[[W:[^:]*]]: tensor<5x3x3xf32>, %{{.*}}: index, %[[OLD:[^:]*]]: tensor<2x4x3xf32>)
// CHECK-SAME: -> (tensor<2x4x5xf32>, tensor<2x4x3xf32> {convnd.overwrites = 3 : i64})
// CHECK-SAME: delays = [0], {{.*}} period = 1 : i64, rates = [1], result_dims = [1], state_batch_dims = [0], version = 1
// CHECK: %[[BOTH:.*]] = tensor.concat dim(1) %[[OLD]], %[[X]]
// CHECK: %[[Y:.*]] = convnd.conv %[[BOTH]], %[[W]]
// CHECK-NOT: padding
// CHECK: return %[[Y]], %[[X]]
func.func @causal(%x: tensor<2x?x3xf32>, %w: tensor<5x3x3xf32>) -> tensor<2x?x5xf32> {
  %y = convnd.conv %x, %w layout [n, 0, c] x [k, 0, c] -> [n, 0, k] dilations [2] padding [[4, 0]]
      : (tensor<2x?x3xf32>, tensor<5x3x3xf32>) -> tensor<2x?x5xf32>
  return %y : tensor<2x?x5xf32>
}

// -----

// A stride sets the period, and a transposed layer multiplies the rate.
// CHECK-LABEL: func @rates(
// CHECK-SAME: -> (tensor<1x6x3xf32>, tensor<1x2x3xf32> {{.*}}, tensor<1x1x3xf32> {{.*}})
// CHECK-SAME: delays = [0], {{.*}} period = 2 : i64, rates = [3]
func.func @rates(%x: tensor<1x?x3xf32>, %v: tensor<3x4x3xf32>, %w: tensor<3x6x3xf32>)
    -> tensor<1x?x3xf32> {
  %down = convnd.conv %x, %v layout [n, 0, c] x [k, 0, c] -> [n, 0, k] strides [2] padding [[2, 0]]
      : (tensor<1x?x3xf32>, tensor<3x4x3xf32>) -> tensor<1x?x3xf32>
  %up = convnd.conv %down, %w layout [n, 0, c] x [k, 0, c] -> [n, 0, k]
      input_dilations [3] padding [[5, 2]]
      : (tensor<1x?x3xf32>, tensor<3x6x3xf32>) -> tensor<1x?x3xf32>
  return %up : tensor<1x?x3xf32>
}

// -----

// The residual waits for the layer's look-ahead, in the same state.
// CHECK-LABEL: func @residual(
// CHECK-SAME: delays = [1]
// CHECK: %[[BOTH:.*]] = tensor.concat dim(1) {{.*}} -> tensor<1x6x3xf32>
// CHECK: tensor.extract_slice %[[BOTH]][0, 1, 0] [1, 4, 3]
func.func @residual(%x: tensor<1x16x3xf32>, %w: tensor<3x3x3xf32>) -> tensor<1x16x3xf32> {
  %y = convnd.conv %x, %w layout [n, 0, c] x [k, 0, c] -> [n, 0, k] padding [[1, 1]]
      : (tensor<1x16x3xf32>, tensor<3x3x3xf32>) -> tensor<1x16x3xf32>
  %sum = arith.addf %y, %x : tensor<1x16x3xf32>
  return %sum : tensor<1x16x3xf32>
}
