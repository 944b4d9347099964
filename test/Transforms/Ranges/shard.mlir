// RUN: convnd-opt %s --convnd-shard='ranks=3 rank=1 axis=0' | FileCheck %s
// RUN: not convnd-opt %s --convnd-shard='ranks=3 rank=3' 2>&1 | FileCheck %s --check-prefix=RANK
// RUN: sed 's/<30x/<?x/g' %s | not convnd-opt --convnd-shard=ranks=3 2>&1 \
// RUN:   | FileCheck %s --check-prefix=DYNAMIC
// RANK: there is no rank 3 among 3
// DYNAMIC: sharding needs static shapes

// Every process has the whole input, so the first layer needs no exchange.
// CHECK-LABEL: func @f_0(
// CHECK-SAME: receives = [], sends = {{\[\[[0-9]+, 0\], \[[0-9]+, 2\]\]}}
// CHECK: tensor.extract_slice %{{.*}}[9, 0] [12, 2]
// CHECK: convnd.conv {{.*}} -> tensor<10x4xf32>

// The second gets a halo from each neighbour, and its moments go to both.
// CHECK-LABEL: func @f_1(
// CHECK-SAME: receives = {{\[\[[0-9]+, 0\], \[[0-9]+, 2\]\]}}
// CHECK: tensor.concat dim(0) {{.*}} : (tensor<1x4xf32>, tensor<10x4xf32>, tensor<1x4xf32>)
// CHECK: convnd.conv
// CHECK: convnd.moments {{.*}} tensor<10x4xf32>

// CHECK-LABEL: func @f_2(
// CHECK-SAME: -> tensor<4xf32>
// CHECK-COUNT-2: tensor.concat {{.*}} -> tensor<3x4xf32>
func.func @f(%x: tensor<30x2xf32>, %v: tensor<4x3x2xf32>, %w: tensor<4x3x4xf32>) -> tensor<4xf32> {
  %y = convnd.conv %x, %v layout [0, c] x [k, 0, c] -> [0, k] padding [[1, 1]]
      : (tensor<30x2xf32>, tensor<4x3x2xf32>) -> tensor<30x4xf32>
  %z = convnd.conv %y, %w layout [0, c] x [k, 0, c] -> [0, k] padding [[1, 1]]
      : (tensor<30x4xf32>, tensor<4x3x4xf32>) -> tensor<30x4xf32>
  %mean, %variance = convnd.moments %z over [0] : tensor<30x4xf32>
  return %variance : tensor<4xf32>
}
