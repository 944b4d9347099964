// RUN: convnd-opt %s --linalg-to-convnd --verify-diagnostics | FileCheck %s
// RUN: convnd-opt %s --convnd-to-linalg --linalg-to-convnd --verify-diagnostics \
// RUN:   | FileCheck %s --check-prefix=RAISED
// RUN: convnd-opt %s --convnd-conv-to-gemm --convnd-gemm-to-conv | FileCheck %s --check-prefix=RAISED
// RUN: %python %root/test/Inputs/entries.py %s

// What a PyTorch front end prints for a padded layer with a bias.
// CHECK-LABEL: @padded_with_bias
// CHECK-NEXT: convnd.conv %arg0, %arg1, %arg2 layout [n, c, 0, 1] x [k, c, 0, 1] -> [n, k, 0, 1]
// CHECK-SAME: padding {{\[\[}}1, 1], [1, 1]] :
// CHECK-NEXT: return
func.func @padded_with_bias(%x: tensor<2x3x5x5xf32>, %w: tensor<4x3x3x3xf32>, %b: tensor<4xf32>)
    -> tensor<2x4x5x5xf32> {
  %zero = arith.constant 0.0 : f32
  %padded = tensor.pad %x low[0, 0, 1, 1] high[0, 0, 1, 1] {
  ^bb0(%n: index, %c: index, %i: index, %j: index):
    tensor.yield %zero : f32
  } : tensor<2x3x5x5xf32> to tensor<2x3x7x7xf32>
  %empty = tensor.empty() : tensor<2x4x5x5xf32>
  %bias = linalg.broadcast ins(%b : tensor<4xf32>) outs(%empty : tensor<2x4x5x5xf32>) dimensions = [0, 2, 3]
  %0 = linalg.conv_2d_nchw_fchw ins(%padded, %w : tensor<2x3x7x7xf32>, tensor<4x3x3x3xf32>)
       outs(%bias : tensor<2x4x5x5xf32>) -> tensor<2x4x5x5xf32>
  return %0 : tensor<2x4x5x5xf32>
}

// CHECK-LABEL: @padded_pool
// CHECK-NEXT: convnd.pool max %arg0 layout [n, c, 0] window [3] strides [2] padding {{\[\[}}1, 1]]
// CHECK-NEXT: return
func.func @padded_pool(%x: tensor<2x3x8xf32>) -> tensor<2x3x4xf32> {
  %least = arith.constant 0xFF800000 : f32
  %padded = tensor.pad %x low[0, 0, 1] high[0, 0, 1] {
  ^bb0(%n: index, %c: index, %i: index):
    tensor.yield %least : f32
  } : tensor<2x3x8xf32> to tensor<2x3x10xf32>
  %window = tensor.empty() : tensor<3xf32>
  %empty = tensor.empty() : tensor<2x3x4xf32>
  %init = linalg.fill ins(%least : f32) outs(%empty : tensor<2x3x4xf32>) -> tensor<2x3x4xf32>
  %0 = linalg.pooling_ncw_max {strides = dense<2> : tensor<1xi64>}
       ins(%padded, %window : tensor<2x3x10xf32>, tensor<3xf32>)
       outs(%init : tensor<2x3x4xf32>) -> tensor<2x3x4xf32>
  return %0 : tensor<2x3x4xf32>
}

// The filter comes first and is read backwards, the input is unsigned and
// starts at an offset, and the sums are added to what `outs` holds.
// CHECK-LABEL: @generic
// CHECK: convnd.conv {{.*}} layout [0, c] x [c, 0] -> [0] strides [2] dilations [3]
// CHECK-SAME: padding {{\[\[}}-1, -2]] reverse [0] : (tensor<16x2xui8>, tensor<2x3xi8>)
// CHECK: arith.addi
func.func @generic(%x: tensor<16x2xi8>, %w: tensor<2x3xi8>, %y: tensor<4xi32>) -> tensor<4xi32> {
  %0 = linalg.generic {
         indexing_maps = [affine_map<(t, o, c) -> (c, t)>, affine_map<(t, o, c) -> (2 * o - 3 * t + 7, c)>,
                          affine_map<(t, o, c) -> (o)>],
         iterator_types = ["reduction", "parallel", "reduction"]}
       ins(%w, %x : tensor<2x3xi8>, tensor<16x2xi8>) outs(%y : tensor<4xi32>) {
  ^bb0(%a: i8, %b: i8, %sum: i32):
    %1 = arith.extsi %a : i8 to i32
    %2 = arith.extui %b : i8 to i32
    %3 = arith.muli %1, %2 : i32
    %4 = arith.addi %3, %sum : i32
    linalg.yield %4 : i32
  } -> tensor<4xi32>
  return %0 : tensor<4xi32>
}

// CHECK-LABEL: @wide_integers
// CHECK-NEXT: linalg.conv_1d
// CHECK-NEXT: return
func.func @wide_integers(%x: tensor<9xi32>, %w: tensor<3xi32>, %y: tensor<7xi32>) -> tensor<7xi32> {
  // expected-remark-re @below {{left as it is: {{.*}}i32}}
  %0 = linalg.conv_1d ins(%x, %w : tensor<9xi32>, tensor<3xi32>) outs(%y : tensor<7xi32>) -> tensor<7xi32>
  return %0 : tensor<7xi32>
}

// CHECK-LABEL: @matrix_product
// CHECK-NEXT: linalg.matmul
func.func @matrix_product(%x: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %0 = linalg.matmul ins(%x, %x : tensor<4x4xf32>, tensor<4x4xf32>) outs(%x : tensor<4x4xf32>) -> tensor<4x4xf32>
  return %0 : tensor<4x4xf32>
}

// RAISED-LABEL: @grouped
// RAISED-NEXT: convnd.conv %arg0, %arg1, %arg2 layout [n, (g, c), 0, 1] x [(g, k), c, 0, 1] -> [n, (g, k), 0, 1]
// RAISED-SAME: groups 2 strides [2, 1] dilations [1, 2] padding {{\[\[}}1, 1], [2, 0]] :
// RAISED-NEXT: return
func.func @grouped(%x: tensor<2x6x8x5xf16>, %w: tensor<4x3x3x2xf16>, %b: tensor<4xf16>) -> tensor<2x4x4x5xf16> {
  %0 = convnd.conv %x, %w, %b layout [n, (g, c), 0, 1] x [(g, k), c, 0, 1] -> [n, (g, k), 0, 1]
         groups 2 strides [2, 1] dilations [1, 2] padding [[1, 1], [2, 0]]
       : (tensor<2x6x8x5xf16>, tensor<4x3x3x2xf16>, tensor<4xf16>) -> tensor<2x4x4x5xf16>
  return %0 : tensor<2x4x4x5xf16>
}

// RAISED-LABEL: @transposed
// RAISED-NEXT: convnd.conv %arg0, %arg1 layout [n, 0, c] x [c, 0, k] -> [n, 0, k]
// RAISED-SAME: padding {{\[\[}}1, 2]] input_dilations [2] reverse [0] :
// RAISED-NEXT: return
func.func @transposed(%x: tensor<2x4x3xf32>, %w: tensor<3x3x5xf32>) -> tensor<2x8x5xf32> {
  %0 = convnd.conv %x, %w layout [n, 0, c] x [c, 0, k] -> [n, 0, k]
         padding [[1, 2]] input_dilations [2] reverse [0]
       : (tensor<2x4x3xf32>, tensor<3x3x5xf32>) -> tensor<2x8x5xf32>
  return %0 : tensor<2x8x5xf32>
}

// RAISED-LABEL: @reflected
// RAISED-NEXT: convnd.conv %arg0, %arg1 layout [0] x [0] -> [0]
// RAISED-SAME: padding {{\[\[}}3, 3]] padding_modes [reflect] input_repeats [2] :
// RAISED-NEXT: return
func.func @reflected(%x: tensor<6xf32>, %w: tensor<3xf32>) -> tensor<16xf32> {
  %0 = convnd.conv %x, %w layout [0] x [0] -> [0] padding [[3, 3]] padding_modes [reflect] input_repeats [2]
       : (tensor<6xf32>, tensor<3xf32>) -> tensor<16xf32>
  return %0 : tensor<16xf32>
}
