// RUN: convnd-opt %s --convnd-limit-memory=bytes=40000 | FileCheck %s
// RUN: convnd-opt %s --convnd-limit-memory=bytes=1000000 | FileCheck %s --check-prefix=WHOLE
// WHOLE-NOT: tensor.insert_slice

// The runner compares with the function as it is written here.
// RUN: convnd-runner %s --verify --no-fallback --entry=chain --memory-limit=40000
// RUN: convnd-runner %s --verify --no-fallback --entry=norm --memory-limit=40000
// RUN: convnd-runner %s --verify --no-fallback --entry=norm --memory-limit=40000 \
// RUN:   --target=simulator --chip=sm_80
// RUN: convnd-runner %s --verify --no-fallback --entry=cache --memory-limit=60000
// RUN: not convnd-runner %s --entry=chain --memory-limit=100 2>&1 | FileCheck %s --check-prefix=LEAST
// LEAST: the memory limit of 100 bytes cannot be met; the least that can is {{[0-9]+}} bytes

// Each tile has a halo towards the other, and one kernel serves the second layer
// of both. The outer element of its result meets false padding, and is cut off.
// CHECK-LABEL: func @chain(
// CHECK-SAME: convnd.estimated_bytes = {{3[0-9][0-9][0-9][0-9]}} :
// CHECK: tensor.extract_slice %arg0[0, 0] [514, 2]
// CHECK: convnd.conv {{.*}} padding {{\[\[1, 0\]\]}} {{.*}} -> tensor<513x16xf32>
// CHECK: convnd.conv {{.*}} padding {{\[\[1, 1\]\]}} {{.*}} -> tensor<513x2xf32>
// CHECK: tensor.insert_slice {{.*}}[0, 0] [512, 2]
// CHECK: tensor.extract_slice %arg0[510, 0] [514, 2]
// CHECK: convnd.conv {{.*}} padding {{\[\[0, 1\]\]}} {{.*}} -> tensor<513x16xf32>
// CHECK: convnd.conv {{.*}} padding {{\[\[1, 1\]\]}} {{.*}} -> tensor<513x2xf32>
// CHECK: tensor.extract_slice %{{.*}}[1, 0] [512, 2]
// CHECK: tensor.insert_slice {{.*}}[512, 0] [512, 2]
func.func @chain(%x: tensor<1024x2xf32>, %v: tensor<16x3x2xf32>, %w: tensor<2x3x16xf32>)
    -> tensor<1024x2xf32> {
  %y = convnd.conv %x, %v layout [0, c] x [k, 0, c] -> [0, k] padding [[1, 1]]
      : (tensor<1024x2xf32>, tensor<16x3x2xf32>) -> tensor<1024x16xf32>
  %z = convnd.conv %y, %w layout [0, c] x [k, 0, c] -> [0, k] padding [[1, 1]]
      : (tensor<1024x16xf32>, tensor<2x3x16xf32>) -> tensor<1024x2xf32>
  return %z : tensor<1024x2xf32>
}

// One pass takes each tile's moments, and a second computes the tiles again.
// CHECK-LABEL: func @norm(
// CHECK-COUNT-4: convnd.moments {{.*}} tensor<256x16xf32>
// CHECK-COUNT-8: convnd.conv
// CHECK-NOT: convnd.conv
func.func @norm(%x: tensor<1024x2xf32>, %v: tensor<16x3x2xf32>, %w: tensor<2x16xf32>)
    -> tensor<1024x2xf32> {
  %y = convnd.conv %x, %v layout [0, c] x [k, 0, c] -> [0, k] padding [[1, 1]]
      : (tensor<1024x2xf32>, tensor<16x3x2xf32>) -> tensor<1024x16xf32>
  %mean, %variance = convnd.moments %y over [0] : tensor<1024x16xf32>
  %empty = tensor.empty() : tensor<1024x16xf32>
  %normal = linalg.generic {
      indexing_maps = [affine_map<(i, c) -> (i, c)>, affine_map<(i, c) -> (c)>,
                       affine_map<(i, c) -> (c)>, affine_map<(i, c) -> (i, c)>],
      iterator_types = ["parallel", "parallel"]}
      ins(%y, %mean, %variance : tensor<1024x16xf32>, tensor<16xf32>, tensor<16xf32>)
      outs(%empty : tensor<1024x16xf32>) {
  ^bb0(%a: f32, %m: f32, %s: f32, %unused: f32):
    %centred = arith.subf %a, %m : f32
    %scaled = arith.divf %centred, %s : f32
    linalg.yield %scaled : f32
  } -> tensor<1024x16xf32>
  %z = convnd.conv %normal, %w layout [0, c] x [k, c] -> [0, k]
      : (tensor<1024x16xf32>, tensor<2x16xf32>) -> tensor<1024x2xf32>
  return %z : tensor<1024x2xf32>
}

// A slice that a much later layer reads is copied, so that its source can go.
// CHECK-LABEL: func @cache(
// CHECK: bufferization.alloc_tensor() copy(%extracted_slice{{.*}}) : tensor<1x{{.*}}x16xf32>
func.func @cache(%x: tensor<4x256x2xf32>, %v: tensor<16x2xf32>, %w: tensor<16x16xf32>)
    -> (tensor<4x256x16xf32>, tensor<1x256x16xf32>) {
  %a = convnd.conv %x, %v layout [n, 0, c] x [k, c] -> [n, 0, k]
      : (tensor<4x256x2xf32>, tensor<16x2xf32>) -> tensor<4x256x16xf32>
  %last = tensor.extract_slice %a[3, 0, 0] [1, 256, 16] [1, 1, 1]
      : tensor<4x256x16xf32> to tensor<1x256x16xf32>
  %b = convnd.conv %a, %w layout [n, 0, c] x [k, c] -> [n, 0, k]
      : (tensor<4x256x16xf32>, tensor<16x16xf32>) -> tensor<4x256x16xf32>
  %c = convnd.conv %b, %w layout [n, 0, c] x [k, c] -> [n, 0, k]
      : (tensor<4x256x16xf32>, tensor<16x16xf32>) -> tensor<4x256x16xf32>
  %d = convnd.conv %last, %w layout [n, 0, c] x [k, c] -> [n, 0, k]
      : (tensor<1x256x16xf32>, tensor<16x16xf32>) -> tensor<1x256x16xf32>
  return %c, %d : tensor<4x256x16xf32>, tensor<1x256x16xf32>
}
