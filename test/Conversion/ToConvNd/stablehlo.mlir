// RUN: convnd-opt %s --allow-unregistered-dialect --split-input-file --stablehlo-to-convnd \
// RUN:   --verify-diagnostics | FileCheck %s
// RUN: sed '/^\/\/ -----/,$d' %s > %t.mlir
// RUN: %python %root/test/Inputs/entries.py %t.mlir

// CHECK-LABEL: @feature_groups
// CHECK-NEXT: convnd.conv %arg0, %arg1 layout [n, 0, 1, (g, c)] x [0, 1, c, (g, k)] -> [n, 0, 1, (g, k)]
// CHECK-SAME: groups 2 strides [2, 1] dilations [1, 2] padding {{\[\[}}1, 1], [0, -1]]
// CHECK-SAME: input_dilations [1, 3] reverse [1] :
func.func @feature_groups(%x: tensor<1x8x4x6xf32>, %w: tensor<3x2x3x4xf32>) -> tensor<1x4x7x4xf32> {
  %0 = "stablehlo.convolution"(%x, %w) <{
    batch_group_count = 1 : i64,
    dimension_numbers = #stablehlo.conv<[b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f]>,
    feature_group_count = 2 : i64,
    lhs_dilation = array<i64: 1, 3>,
    padding = dense<[[1, 1], [0, -1]]> : tensor<2x2xi64>,
    precision_config = [#stablehlo<precision DEFAULT>, #stablehlo<precision DEFAULT>],
    rhs_dilation = array<i64: 1, 2>,
    window_reversal = array<i1: false, true>,
    window_strides = array<i64: 2, 1>
  }> : (tensor<1x8x4x6xf32>, tensor<3x2x3x4xf32>) -> tensor<1x4x7x4xf32>
  return %0 : tensor<1x4x7x4xf32>
}

// The filter gradient of a depthwise convolution.
// CHECK-LABEL: @batch_groups
// CHECK-NEXT: convnd.conv %arg0, %arg1 layout [c, 0, (g, n)] x [c, 0, (g, k)] -> [0, n, (g, k)] groups 4 :
func.func @batch_groups(%x: tensor<2x9x4xf32>, %dy: tensor<2x7x4xf32>) -> tensor<3x1x4xf32> {
  %0 = "stablehlo.convolution"(%x, %dy) {
    batch_group_count = 4 : i64,
    dimension_numbers = #stablehlo.conv<[f, 0, b]x[i, 0, o]->[0, b, f]>,
    feature_group_count = 1 : i64
  } : (tensor<2x9x4xf32>, tensor<2x7x4xf32>) -> tensor<3x1x4xf32>
  return %0 : tensor<3x1x4xf32>
}

// -----

// CHECK-LABEL: @not_importable
// CHECK-COUNT-2: "stablehlo.convolution"
func.func @not_importable(%x: tensor<1x1xf32>, %i: tensor<1x1xi64>) {
  // expected-remark @below {{left as it is: 'dimension_numbers' holds '?'}}
  %0 = "stablehlo.convolution"(%x, %x) {dimension_numbers = #stablehlo.conv<[b, ?]x[i, o]->[b, f]>}
       : (tensor<1x1xf32>, tensor<1x1xf32>) -> tensor<1x1xf32>
  // expected-remark-re @below {{left as it is: {{.*}}i64}}
  %1 = "stablehlo.convolution"(%i, %i) {dimension_numbers = #stablehlo.conv<[b, f]x[i, o]->[b, f]>}
       : (tensor<1x1xi64>, tensor<1x1xi64>) -> tensor<1x1xi64>
  return
}
