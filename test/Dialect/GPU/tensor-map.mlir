// RUN: convnd-opt %s --split-input-file --verify-diagnostics | convnd-opt | FileCheck %s

// CHECK: convnd_gpu.tensor_map %arg0 offset %arg1 extents(%arg1, %arg1, %arg1) strides(%arg1, %arg1)
// CHECK-SAME: lower(%arg1) upper(%arg1) box [64, 128] element_strides [1, 2, 1] swizzle 128
func.func @im2col(%x: memref<?xf16>, %i: index) -> !llvm.ptr {
  %map = convnd_gpu.tensor_map %x offset %i extents(%i, %i, %i) strides(%i, %i) lower(%i) upper(%i)
           box [64, 128] element_strides [1, 2, 1] swizzle 128 : memref<?xf16>
  return %map : !llvm.ptr
}

// -----

func.func @short_box(%x: memref<?xf16>, %i: index) {
  // expected-error @+1 {{has lists that do not match its 2 extents}}
  %map = convnd_gpu.tensor_map %x offset %i extents(%i, %i) strides(%i)
           box [64] element_strides [1, 1] swizzle 128 : memref<?xf16>
  return
}
