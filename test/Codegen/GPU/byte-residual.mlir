// RUN: convnd-runner %s --target=simulator --chip=sm_90a --verify \
// RUN:   --schedule='wgmma(consumers = 2, blocks = 1, k = 32)' | FileCheck %s --check-prefix=RESULT
// RUN: convnd-runner %s --emit=ptx -o %t.ptx && FileCheck %s < %t.ptx

// RESULT: verified {{.*}} the worst error is 0%

// The residual comes to L2 a tile ahead, and its bytes are widened as f16.
// CHECK: prefetch{{.*}}.L2
// CHECK: wgmma.mma_async
// CHECK: cvt.f32.f16
// CHECK: cvt.pack.sat.u8

!x = tensor<3x70x32x!quant.uniform<u8:f32, 0.125>>
!w = tensor<80x1x32x!quant.uniform<i8:f32, 0.00390625>>
!c = tensor<3x70x80x!quant.uniform<u8:f32, 0.5:128>>
!r = tensor<3x70x80x!quant.uniform<u8:f32, 0.25>>
!floats = tensor<3x70x80xf32>
#all = affine_map<(n, o, k) -> (n, o, k)>

func.func @main(%xq: !x, %wq: !w, %rq: !r) -> !r {
  %x = quant.dcast %xq : !x to tensor<3x70x32xf32>
  %w = quant.dcast %wq : !w to tensor<80x1x32xf32>
  %r = quant.dcast %rq : !r to !floats
  %sums = convnd.conv %x, %w layout [n, 0, c] x [k, 0, c] -> [n, 0, k]
      : (tensor<3x70x32xf32>, tensor<80x1x32xf32>) -> !floats
  %cq = quant.qcast %sums : !floats to !c
  %c = quant.dcast %cq : !c to !floats
  %empty = tensor.empty() : !floats
  %total = linalg.generic {indexing_maps = [#all, #all, #all], iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%c, %r : !floats, !floats) outs(%empty : !floats) {
  ^bb0(%a: f32, %b: f32, %out: f32):
    %sum = arith.addf %a, %b : f32
    linalg.yield %sum : f32
  } -> !floats
  %y = quant.qcast %total : !floats to !r
  return %y : !r
}
