// RUN: convnd-opt %s --convnd-lower-tiles=chip=sm_100a+tcgen05 --cse | FileCheck %s
// RUN: not convnd-opt %s --convnd-lower-tiles=chip=sm_100a 2>&1 | FileCheck %s --check-prefix=PLAIN

!tile = !convnd_tile.shared<64x64xbf16, <strides [64, 1], offset 0, swizzle 128>>
!left = !convnd_tile.matrix<64x16xbf16>
!right = !convnd_tile.matrix<24x16xbf16>
!sums = !convnd_tile.fragment<64x24xf32, <wgmma sums,
    threads [4 x (0, 2), 8 x (1, 0), 4 x (16, 0)], elements [2 x (0, 1), 2 x (8, 0), 3 x (0, 8)]>>

func.func @tensor_memory(%keeps: i1) {
  %c1 = arith.constant 1 : index
  %threads = arith.constant 128 : index
  %bytes = arith.constant 9216 : i32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1)
             dynamic_shared_memory_size %bytes {
    %x = convnd_tile.shared_memory : !tile
    %ring = convnd_tile.ring : !convnd_tile.ring<2>

    // One warp allocates, and the address reaches the others through shared memory.
    // CHECK: nvvm.tcgen05.alloc
    // CHECK: gpu.barrier
    // CHECK: llvm.load
    // PLAIN: 'convnd_tile.allocate_sums' op needs a chip that has tcgen05
    %address = convnd_tile.allocate_sums columns 32

    // 0x4060490 is f32 sums of bf16 by bf16, with 24 columns and 64 rows.
    // CHECK: nvvm.tcgen05.fence <after>
    // CHECK: %[[DESCRIPTOR:.*]] = arith.constant 67503248 : i32
    // CHECK: nvvm.tcgen05.mma {{.*}}, %[[DESCRIPTOR]], {{.*}}mma_kind<f16>
    // CHECK: nvvm.tcgen05.commit
    convnd_tile.begin_mma
    %a = convnd_tile.matrix %x[0, 0] group_step [8, 0] : !tile -> !left
    %b = convnd_tile.matrix %x[0, 16] group_step [8, 0] : !tile -> !right
    convnd_tile.tensor_mma %a, %b into %address keeps %keeps : !left, !right
    convnd_tile.release_after_mma %ring[0] : !convnd_tile.ring<2>

    // A load takes a power of two of registers.
    // CHECK: nvvm.tcgen05.ld {{.*}}16x256b{{.*}} : vector<8xi32>
    // CHECK: nvvm.tcgen05.ld {{.*}}16x256b{{.*}} : vector<4xi32>
    // CHECK: nvvm.tcgen05.wait <load>
    %sums = convnd_tile.load_sums %address : !sums

    // CHECK: gpu.barrier
    // CHECK: nvvm.tcgen05.dealloc
    convnd_tile.free_sums %address columns 32
    gpu.terminator
  }
  return
}
