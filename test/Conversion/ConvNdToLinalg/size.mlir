// RUN: sed s/EXTENT/9/g %s | convnd-opt --convnd-to-linalg | mlir-opt > %t.small
// RUN: sed s/EXTENT/900000/g %s | convnd-opt --convnd-to-linalg | mlir-opt > %t.large
// RUN: FileCheck %s --implicit-check-not=convnd < %t.large
// RUN: sed 's/[0-9]//g' %t.small > %t.shape
// RUN: sed 's/[0-9]//g' %t.large | diff - %t.shape

// Only the numbers in the IR depend on the size of the tensors.

// CHECK: #[[GATHER:.*]] = affine_map<(d0, d1, d2, d3, d4) -> (d1, d2 + d3 * 2, d4)>
// CHECK: %[[PADDED:.*]] = tensor.pad %arg0 low[0, 2, 0] high[0, 2, 0]
// CHECK: %[[PATCHES:.*]] = linalg.generic {indexing_maps = [#[[GATHER]], {{.*}} ins(%[[PADDED]] :
// CHECK: "reduction", "reduction", "parallel"]} ins(%[[PATCHES]], %arg1 :
// CHECK: arith.truncf
// CHECK: arith.maximumf
!X = tensor<2xEXTENTx4xf16>
func.func @main(%x: !X, %w: tensor<4x3x4xf16>) -> !X {
  %0 = convnd.conv %x, %w layout [n, 0, c] x [k, 0, c] -> [n, 0, k] dilations [2] padding [[2, 2]]
       : (!X, tensor<4x3x4xf16>) -> !X
  %1 = convnd.pool max %0 layout [n, 0, c] window [3] padding [[1, 1]] : (!X) -> !X
  return %1 : !X
}
