// RUN: convnd-opt %s --convnd-front-pipeline=fuse=false --convnd-alternate-directions=least-bytes=1024 \
// RUN:   | FileCheck %s
// RUN: convnd-runner %s --verify --entry=backwards --target=simulator --chip=sm_90a \
// RUN:   --schedule='wgmma(k = 16, consumers = 1, blocks = 1, resident = 1)'
// RUN: convnd-runner %s --verify --entry=backwards --target=simulator --chip=sm_80
// RUN: convnd-runner %s --verify --entry=backwards --target=simulator --schedule=direct

!image = tensor<4x300x32xf16>
!filter = tensor<32x32xf16>

// CHECK-LABEL: @chain
// CHECK:         linalg.generic
// CHECK-NOT:       convnd.backwards
// CHECK:         convnd.implicit_gemm {{.*}}convnd.backwards
// CHECK:         convnd.implicit_gemm
// CHECK-NOT:       convnd.backwards
// CHECK:         linalg.generic {{.*}}convnd.backwards
func.func @chain(%x: !image, %w: !filter) -> !image {
  %a = math.exp %x : !image
  %b = convnd.conv %a, %w layout [n, 0, c] x [k, c] -> [n, 0, k] : (!image, !filter) -> !image
  %c = convnd.conv %b, %w layout [n, 0, c] x [k, c] -> [n, 0, k] : (!image, !filter) -> !image
  %d = math.tanh %c : !image
  return %d : !image
}

func.func @backwards(%x: !image, %w: !filter) -> !image {
  %y = convnd.conv %x, %w layout [n, 0, c] x [k, c] -> [n, 0, k] {convnd.backwards}
      : (!image, !filter) -> !image
  return %y : !image
}
