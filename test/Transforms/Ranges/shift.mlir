// One step of a short depthwise layer reads and shifts its state in one kernel.

// RUN: convnd-opt %s --convnd-stream='axis=2 chunk=1' -o %t
// RUN: convnd-opt %t --convnd-front-pipeline | FileCheck %s --implicit-check-not=memref.copy
// RUN: convnd-runner %t --verify --no-fallback --target=simulator --chip=sm_90a \
// RUN:   | FileCheck %s --check-prefix=GPU
// GPU: ms: 1 kernel,

// CHECK-LABEL: func @step(
// CHECK-SAME: index, %[[A:[^:]*]]: memref<4x64x1xf16> {{.*}}, %[[B:[^:]*]]: memref<4x64x1xf16> {{.*}}, %[[C:[^:]*]]: memref<4x64x1xf16>
// CHECK: linalg.generic {{.*}} outs(%{{.*}}, %[[A]], %[[B]], %[[C]] :
// CHECK-NOT: linalg.generic
func.func @step(%x: tensor<4x64x?xf16>, %w: tensor<64x1x4xf16>, %b: tensor<64xf16>)
    -> tensor<4x64x?xf16> {
  %y = convnd.conv %x, %w, %b layout [n, (g, c), 0] x [(g, k), c, 0] -> [n, (g, k), 0]
      groups 64 padding [[3, 0]]
      : (tensor<4x64x?xf16>, tensor<64x1x4xf16>, tensor<64xf16>) -> tensor<4x64x?xf16>
  %z = math.tanh %y : tensor<4x64x?xf16>
  return %z : tensor<4x64x?xf16>
}
