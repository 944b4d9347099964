// RUN: convnd-opt %s --convnd-conv-to-gemm | convnd-opt | FileCheck %s
// RUN: convnd-opt %s --convnd-conv-to-gemm --convnd-fold-gather | convnd-opt | FileCheck %s --check-prefix=FOLD --implicit-check-not=im2col

// CHECK-LABEL: @grouped
// CHECK-NEXT: %[[P:.+]] = convnd.im2col %arg0 layout <[n, (g, c), 0, 1]> window <2 strides [2, 2] padding {{\[}}[1, 1], [1, 1]]>
// CHECK-SAME: -> tensor<4x8x28x28x3x3x16xf16>
// CHECK-NEXT: convnd.gemm %[[P]], %arg1 layout <[(g, k), c, 0, 1]> -> <[n, (g, k), 0, 1]> bias %arg2
// CHECK-NEXT: return

// FOLD-LABEL: @grouped
// FOLD: convnd.implicit_gemm ins(%arg0, %arg1 : {{.*}}) extras(%arg2 : tensor<128xf16>) [#convnd.layout<[(g, k)]>]
// FOLD-SAME: groups 4 window <2 strides [2, 2]
// FOLD-NEXT: ^bb0(%[[SUM:.+]]: f32, %[[BIAS:.+]]: f16):
// FOLD-NEXT: %[[WIDE:.+]] = arith.extf %[[BIAS]] : f16 to f32
// FOLD-NEXT: %[[TOTAL:.+]] = arith.addf %[[SUM]], %[[WIDE]] : f32
// FOLD-NEXT: %[[Y:.+]] = arith.truncf %[[TOTAL]] : f32 to f16
// FOLD-NEXT: convnd.yield %[[Y]]
func.func @grouped(%x: tensor<8x64x56x56xf16>, %w: tensor<128x16x3x3xf16>, %b: tensor<128xf16>) -> tensor<8x128x28x28xf16> {
  %y = convnd.conv %x, %w, %b layout [n, (g, c), 0, 1] x [(g, k), c, 0, 1] -> [n, (g, k), 0, 1]
         groups 4 strides [2, 2] padding [[1, 1], [1, 1]]
       : (tensor<8x64x56x56xf16>, tensor<128x16x3x3xf16>, tensor<128xf16>) -> tensor<8x128x28x28xf16>
  return %y : tensor<8x128x28x28xf16>
}

// CHECK-LABEL: @zero_points
// CHECK: %[[Z:.+]] = tensor.from_elements %arg2 : tensor<i32>
// CHECK: convnd.im2col {{.*}} zero_point %[[Z]] : tensor<i32> : tensor<9x4xui8> -> tensor<1x9x4xi32>
// CHECK: convnd.gemm {{.*}} {static_zero_point = -3 : si32}

// FOLD-LABEL: @zero_points
// FOLD: input_zero_point(%{{.+}} : tensor<i32>) {{.*}} {static_filter_zero_point = -3 : si32
func.func @zero_points(%x: tensor<9x4xui8>, %w: tensor<4x6xi8>, %z: i32) -> tensor<9x6xi32> {
  %y = convnd.conv %x, %w layout [n, c] x [c, k] -> [n, k] zero_points [%z, -3]
       : (tensor<9x4xui8>, tensor<4x6xi8>, i32) -> tensor<9x6xi32>
  return %y : tensor<9x6xi32>
}

// CHECK-LABEL: @dynamic
// CHECK: cf.assert {{.*}} "convnd.conv: the input's '(g, c)' dimension must divide by groups = 2"
// CHECK: cf.assert {{.*}} "convnd.conv: the extent of 'n' must be the one in the result's type"
// CHECK: cf.assert {{.*}} "convnd.conv: the input and the filter must have as many input channels in a group"
// CHECK: cf.assert {{.*}} "convnd.conv: the window must fit in the padded input on axis 0"
// CHECK: cf.assert {{.*}} "convnd.conv: the bias must have one element for each output channel"
// CHECK: convnd.im2col {{.*}} sizes[%{{.+}}] : tensor<?x?x?xf32> -> tensor<2x5x?x3x4xf32>

// FOLD-LABEL: @dynamic
// FOLD: tensor.empty(%{{.+}}) : tensor<5x?x6xf32>
func.func @dynamic(%x: tensor<?x?x?xf32>, %w: tensor<6x3x4xf32>, %b: tensor<?xf32>) -> tensor<5x?x6xf32> {
  %y = convnd.conv %x, %w, %b layout [n, 0, (g, c)] x [(g, k), 0, c] -> [n, 0, (g, k)] groups 2
       : (tensor<?x?x?xf32>, tensor<6x3x4xf32>, tensor<?xf32>) -> tensor<5x?x6xf32>
  return %y : tensor<5x?x6xf32>
}
