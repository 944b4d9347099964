// RUN: convnd-opt %s --split-input-file --convnd-stream='axis=1 chunk=3' --verify-diagnostics

func.func @norm(%x: tensor<2x?x3xf32>) -> tensor<2x3xf32> {
  // expected-error @+1 {{'convnd.moments' cannot be streamed: it reduces the whole axis}}
  %mean, %variance = convnd.moments %x over [1] : tensor<2x?x3xf32>
  return %mean : tensor<2x3xf32>
}

// -----

func.func @circular(%x: tensor<2x?xf32>, %w: tensor<3xf32>) -> tensor<2x?xf32> {
  // expected-error @+1 {{circular padding joins the two ends of the axis}}
  %y = convnd.conv %x, %w layout [n, 0] x [0] -> [n, 0] padding [[1, 1]] padding_modes [circular]
      : (tensor<2x?xf32>, tensor<3xf32>) -> tensor<2x?xf32>
  return %y : tensor<2x?xf32>
}

// -----

func.func @table(%x: tensor<2x8xf32>, %positions: tensor<2x8xf32>) -> tensor<2x8xf32> {
  // expected-error @+1 {{an operand varies along the axis, but is not made from the input}}
  %y = arith.addf %x, %positions : tensor<2x8xf32>
  return %y : tensor<2x8xf32>
}

// -----

func.func @channels(%x: tensor<2x8xf32>, %w: tensor<4x8xf32>) -> tensor<2x4xf32> {
  // expected-error @+1 {{it does not read the axis through a window that slides along it}}
  %y = convnd.conv %x, %w layout [n, c] x [k, c] -> [n, k]
      : (tensor<2x8xf32>, tensor<4x8xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// expected-error @+1 {{the chunk must be a multiple of the period, which is 2}}
func.func @period(%x: tensor<2x?xf32>, %w: tensor<2xf32>) -> tensor<2x?xf32> {
  %y = convnd.conv %x, %w layout [n, 0] x [0] -> [n, 0] strides [2]
      : (tensor<2x?xf32>, tensor<2xf32>) -> tensor<2x?xf32>
  return %y : tensor<2x?xf32>
}

// -----

// expected-error @+1 {{its first argument has no dimension 1}}
func.func @rank(%x: tensor<?xf32>) -> tensor<?xf32> {
  return %x : tensor<?xf32>
}
