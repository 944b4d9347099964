// RUN: convnd-opt %s --convnd-print-atoms --split-input-file --verify-diagnostics -o /dev/null

func.func @scalar_op(%x: tensor<4xi32>) -> tensor<4xi32> {
  %y = linalg.map ins(%x : tensor<4xi32>) outs(%x : tensor<4xi32>) (%a: i32, %unused: i32) {
    // expected-error @below {{'math.ctpop' op has no decomposition into atoms}}
    %r = math.ctpop %a : i32
    linalg.yield %r : i32
  }
  return %y : tensor<4xi32>
}

// -----

func.func private @external(f32) -> f32

func.func @unknown_callee(%x: f32) -> f32 {
  // expected-error @below {{'func.call' op has no decomposition into atoms}}
  %y = call @external(%x) : (f32) -> f32
  return %y : f32
}

// -----

func.func @recursive(%x: f32) -> f32 {
  // expected-error @below {{'func.call' op has no decomposition into atoms}}
  %y = call @recursive(%x) : (f32) -> f32
  return %y : f32
}

// -----

// expected-error @below {{'func.func' op has no decomposition into atoms}}
func.func @element_type(%x: tensor<4xcomplex<f32>>) -> tensor<4xcomplex<f32>> {
  return %x : tensor<4xcomplex<f32>>
}

// -----

func.func @aliased_buffers(%x: memref<4xf32>) {
  // expected-error @below {{'memref.subview' op has no decomposition into atoms}}
  %y = memref.subview %x[0] [2] [1] : memref<4xf32> to memref<2xf32, strided<[1]>>
  return
}
