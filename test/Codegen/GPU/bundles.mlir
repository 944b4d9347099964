// RUN: convnd-opt %s --convnd-front-pipeline --convnd-bundle-small-ops | FileCheck %s
// RUN: convnd-runner %s --verify --target=simulator --chip=sm_90a
// RUN: convnd-runner %s --verify --target=simulator --chip=gfx942
// RUN: %if cuda %{ convnd-runner %s --verify --target=cuda %}

// What needs only the arguments runs first, side by side.
// CHECK:      convnd_gpu.bundle {
// CHECK:        math.exp
// CHECK:      }, {
// CHECK:        math.tanh
// CHECK:      convnd.implicit_gemm
// CHECK-NOT:  linalg.generic
// CHECK:      convnd.implicit_gemm

// Ops that depend on each other are one chain, and a result that no layer needs comes last.
// CHECK:      convnd_gpu.bundle {
// CHECK:        convnd.reduce
// CHECK-NOT:  }, {
// CHECK:        arith.subf

!image = tensor<4x32x8xf32>
!vector = tensor<8xf32>
func.func @f(%x: !image, %w: tensor<8x8xf32>, %a: !vector, %b: !vector) -> (!image, !image) {
  %p = math.exp %a : !vector
  %y = convnd.conv %x, %w, %p layout [n, 0, c] x [k, c] -> [n, 0, k]
      : (!image, tensor<8x8xf32>, !vector) -> !image
  %zeros = arith.constant dense<0.0> : !vector
  %sums = linalg.reduce { arith.addf } ins(%y : !image) outs(%zeros : !vector) dimensions = [0, 1]
  %spread = linalg.broadcast ins(%sums : !vector) outs(%y : !image) dimensions = [0, 1]
  %centred = arith.subf %y, %spread : !image
  %q = math.tanh %b : !vector
  %z = convnd.conv %y, %w, %q layout [n, 0, c] x [k, c] -> [n, 0, k]
      : (!image, tensor<8x8xf32>, !vector) -> !image
  return %z, %centred : !image, !image
}
