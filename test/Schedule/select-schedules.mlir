// RUN: convnd-opt %s --convnd-select-schedules='target=cuda chip=sm_80' -o %t
// RUN: FileCheck %s < %t
//
// A complete schedule stays as it is, and the back end makes the same choices alone.
// RUN: convnd-opt %t --convnd-select-schedules='target=cuda chip=sm_80' | diff - %t
// RUN: convnd-opt %t --convnd-gemm-to-gpu=chip=sm_80 -o %t.selected
// RUN: convnd-opt %s --convnd-gemm-to-gpu=chip=sm_80 | diff - %t.selected
//
// RUN: not convnd-opt %s --convnd-select-schedules=chip=x86-64-v3 2>&1 | FileCheck %s --check-prefix=CPU
// RUN: not convnd-opt %s --convnd-select-schedules=target=tpu 2>&1 | FileCheck %s --check-prefix=TARGET
// CPU: error: illegal schedule 'direct(k = 4)': unknown family 'direct'
// TARGET: error: unknown target 'tpu'

!X = memref<8x100x64xf16>
!W = memref<32x3x64xf16>
!Y = memref<8x98x32xf32>

// CHECK-LABEL: @from_the_cost_model
// CHECK: schedule <staged(depth = {{[0-9]+}}, {{.*}} stages = {{[0-9]+}}{{.*}})>
func.func @from_the_cost_model(%x: !X, %w: !W, %y: !Y) {
  convnd.implicit_gemm ins(%x, %w : !X, !W) outs(%y : !Y)
      layout <[n, 0, c] x [k, 0, c] -> [n, 0, k]> groups 1 window <1> {
  ^bb0(%sum: f32):
    convnd.yield %sum : f32
  }
  return
}

// CHECK-LABEL: @completed
// CHECK: schedule <direct(c = {{[0-9]+}}, {{.*}} k = 4, {{.*}} unroll = {{[0-9]+}})>
func.func @completed(%x: !X, %w: !W, %y: !Y) {
  convnd.implicit_gemm ins(%x, %w : !X, !W) outs(%y : !Y)
      layout <[n, 0, c] x [k, 0, c] -> [n, 0, k]> groups 1 window <1> schedule <direct(k = 4)> {
  ^bb0(%sum: f32):
    convnd.yield %sum : f32
  }
  return
}
