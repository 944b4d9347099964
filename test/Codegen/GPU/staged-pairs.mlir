// Chips without wgmma pair two layers only where the tensor between them is
// large for their work.
// RUN: convnd-opt %s --convnd-front-pipeline --convnd-pair-layers='target=cuda chip=sm_80' | FileCheck %s
// RUN: convnd-opt %s --convnd-front-pipeline --convnd-pair-layers='target=hip chip=gfx942' | FileCheck %s

// Each target asks for its own chip's pairs, and then needs no room for that tensor.
// DEFINE: %{wide} = convnd-runner %s --entry=wide -o %t
// RUN: %{wide} --target=cuda --chip=sm_75 --emit=ptx | FileCheck %s --check-prefix=ONE
// RUN: %{wide} --target=hip --chip=gfx942 --emit=hsaco | FileCheck %s --check-prefix=ONE
// RUN: %{wide} --target=vulkan --chip=generic+i64+coop+shared48 --emit=spirv \
// RUN:   | FileCheck %s --check-prefix=ONE
// ONE: 1 kernel, 0 bytes of workspace

// An illegal schedule is an error that names the limit.
// DEFINE: %{refuse} = not convnd-runner %s --target=cuda --chip=sm_75 --emit=ptx -o %t 2>&1
// RUN: %{refuse} --entry=wide --schedule='staged(pair = 1, split = 2)' | FileCheck %s --check-prefix=SPLIT
// SPLIT: a pair does not split
// RUN: %{refuse} --entry=wide --schedule='staged(pair = 1, unfold0 = 2)' | FileCheck %s --check-prefix=UNFOLD
// UNFOLD: a pair does not unfold
// RUN: %{refuse} --entry=wide --schedule='staged(pair = 1, next_k = 48)' | FileCheck %s --check-prefix=SECOND
// SECOND: in the second layer, a warp's channels would not be a multiple of 16
// RUN: %{refuse} --entry=wide --schedule='staged(pair = 1, next_c = 64, interleave = 1)' \
// RUN:   | FileCheck %s --check-prefix=PIECE
// PIECE: 'next_c' is 64; expected a divisor of the handover tile's 32 channels
// RUN: %{refuse} --entry=wide --schedule='staged(pair = 1, next_k = 256, interleave = 1)' \
// RUN:   | FileCheck %s --check-prefix=SUMS
// SUMS: both layers' sums would take 144 registers; the limit is 128
// RUN: %{refuse} --entry=wide --schedule='staged(pair = 1, pixels = 224)' | FileCheck %s --check-prefix=SHARED
// SHARED: the pair needs {{[0-9]+}} bytes of shared memory; the limit is 65536
// RUN: %{refuse} --entry=unit --schedule='staged(pair = 1, k = 32, next_k = 32, interleave = 1)' \
// RUN:   | FileCheck %s --check-prefix=TILES
// TILES: 'interleave' needs one tile of the second layer's channels
// RUN: %{refuse} --entry=unit --schedule='staged(pair = 1, taps = 3)' | FileCheck %s --check-prefix=HALO
// HALO: taps do not slide if the follower reads windows
// RUN: %{refuse} --entry=unit --schedule='staged(pair = 1, pixels = 32, pixel_warps = 2)' \
// RUN:   | FileCheck %s --check-prefix=WINDOW
// WINDOW: the follower's window is larger than a tile of 32 pixels
// RUN: %{refuse} --entry=separable --schedule='staged(pair = 1)' | FileCheck %s --check-prefix=GROUPS
// GROUPS: 'k' is 32; a pair expects a divisor of a group's 1 channels, which 'merge' can raise

!narrow = tensor<8x50000x32xf16>
!wide = tensor<8x50000x128xf16>
!up = tensor<128x32xf16>
!down = tensor<32x128xf16>

// CHECK-LABEL: @wide
// CHECK:         convnd.pair {
func.func @wide(%x: !narrow, %up: !up, %down: !down) -> !narrow {
  %a = convnd.conv %x, %up layout [n, 0, c] x [k, c] -> [n, 0, k] : (!narrow, !up) -> !wide
  %b = convnd.conv %a, %down layout [n, 0, c] x [k, c] -> [n, 0, k] : (!wide, !down) -> !narrow
  return %b : !narrow
}

// A pair would save only a launch.
// CHECK-LABEL: @unit
// CHECK-NOT:     convnd.pair
!small = tensor<1x100x64xf16>
!taps = tensor<64x3x64xf16>
func.func @unit(%x: !small, %w: !taps, %v: !taps) -> !small {
  %a = convnd.conv %x, %w layout [n, 0, c] x [k, 0, c] -> [n, 0, k] padding [[1, 1]] : (!small, !taps) -> !small
  %b = convnd.conv %a, %v layout [n, 0, c] x [k, 0, c] -> [n, 0, k] dilations [16] padding [[16, 16]]
      : (!small, !taps) -> !small
  return %b : !small
}

func.func @separable(%x: !small, %w: tensor<64x3xf16>, %v: tensor<64x64xf16>) -> !small {
  %a = convnd.conv %x, %w layout [n, 0, g] x [g, 0] -> [n, 0, g] groups 64 padding [[1, 1]]
      : (!small, tensor<64x3xf16>) -> !small
  %b = convnd.conv %a, %v layout [n, 0, c] x [k, c] -> [n, 0, k] : (!small, tensor<64x64xf16>) -> !small
  return %b : !small
}
