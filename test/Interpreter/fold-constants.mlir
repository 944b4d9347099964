// RUN: convnd-opt %s --convnd-fold-constants | FileCheck %s

// gamma / sqrt(variance + epsilon), but not its broadcast.
// CHECK-LABEL: func @batch_norm_scale
//       CHECK:   %[[SCALE:.*]] = arith.constant dense<[3.000000e+00, 2.500000e-01]>
//  CHECK-NEXT:   tensor.empty
//  CHECK-NEXT:   linalg.broadcast ins(%[[SCALE]]
//  CHECK-NEXT:   arith.mulf
func.func @batch_norm_scale(%x: tensor<8x2xf32>) -> tensor<8x2xf32> {
  %gamma = arith.constant dense<[6.0, 1.0]> : tensor<2xf32>
  %variance = arith.constant dense<[3.5, 15.5]> : tensor<2xf32>
  %epsilon = arith.constant 0.5 : f32
  %empty = tensor.empty() : tensor<2xf32>
  %scale = linalg.map ins(%gamma, %variance : tensor<2xf32>, tensor<2xf32>)
      outs(%empty : tensor<2xf32>) (%g: f32, %v: f32, %unused: f32) {
    %0 = arith.addf %v, %epsilon : f32
    %1 = math.sqrt %0 : f32
    %2 = arith.divf %g, %1 : f32
    linalg.yield %2 : f32
  }
  %wide = tensor.empty() : tensor<8x2xf32>
  %each = linalg.broadcast ins(%scale : tensor<2xf32>) outs(%wide : tensor<8x2xf32>) dimensions = [0]
  %y = arith.mulf %x, %each : tensor<8x2xf32>
  return %y : tensor<8x2xf32>
}

// CHECK-LABEL: func @chain
//  CHECK-NEXT:   arith.constant dense<[2.100000e+01, 3.200000e+01, 3.000000e+00]> : tensor<3xf16>
//  CHECK-NEXT:   arith.constant dense<[true, true, false]>
//  CHECK-NEXT:   return
func.func @chain() -> (tensor<3xf16>, tensor<3xi1>) {
  %x = arith.constant dense<[1.0, 2.0, 3.0]> : tensor<3xf16>
  %w = arith.constant dense<[1.0, 10.0]> : tensor<2xf16>
  %y = convnd.conv %x, %w layout [0] x [0] -> [0] padding [[0, 1]]
     : (tensor<3xf16>, tensor<2xf16>) -> tensor<3xf16>
  %grew = arith.cmpf ogt, %y, %x : tensor<3xf16>
  return %y, %grew : tensor<3xf16>, tensor<3xi1>
}

// CHECK-LABEL: func @large
//       CHECK:   math.exp
func.func @large() -> tensor<100000xf32> {
  %x = arith.constant dense<1.0> : tensor<100000xf32>
  %y = math.exp %x : tensor<100000xf32>
  return %y : tensor<100000xf32>
}

// CHECK-LABEL: func @captures_an_argument
//       CHECK:   linalg.map
func.func @captures_an_argument(%s: f32) -> tensor<2xf32> {
  %x = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %y = linalg.map ins(%x : tensor<2xf32>) outs(%x : tensor<2xf32>) (%a: f32, %unused: f32) {
    %r = arith.mulf %a, %s : f32
    linalg.yield %r : f32
  }
  return %y : tensor<2xf32>
}

// CHECK-LABEL: func @out_of_range
//       CHECK:   tensor.gather
func.func @out_of_range() -> tensor<1xf32> {
  %x = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %at = arith.constant dense<7> : tensor<1x1xindex>
  %y = tensor.gather %x[%at] gather_dims([0]) : (tensor<2xf32>, tensor<1x1xindex>) -> tensor<1xf32>
  return %y : tensor<1xf32>
}
