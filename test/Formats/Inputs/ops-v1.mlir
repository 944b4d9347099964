// Every op and clause, as version 1 of the syntax spells them.

func.func @floats(%x: tensor<2x4x9x5xf32>, %w: tensor<6x2x3x2xf32>, %b: tensor<6xf32>)
    -> tensor<2x6x4x8xf32> {
  %y = convnd.conv %x, %w, %b layout [n, (g, c), 0, 1] x [(g, k), c, 0, 1] -> [n, (g, k), 0, 1]
       groups 2 strides [2, 1] dilations [2, 1] padding [[2, 1], [-1, 1]] input_dilations [1, 2]
       reverse [1] schedule along_k(k = 16, stage = 1)
     : (tensor<2x4x9x5xf32>, tensor<6x2x3x2xf32>, tensor<6xf32>) -> tensor<2x6x4x8xf32>
  return %y : tensor<2x6x4x8xf32>
}

func.func @modes(%x: tensor<4x4xf16>, %w: tensor<3x3xf16>) -> tensor<8x4xf16> {
  %y = convnd.conv %x, %w layout [0, 1] x [0, 1] -> [0, 1] padding [[1, 1], [1, 1]]
       padding_modes [reflect, constant] padding_value 0.5 input_repeats [2, 1]
     : (tensor<4x4xf16>, tensor<3x3xf16>) -> tensor<8x4xf16>
  return %y : tensor<8x4xf16>
}

func.func @integers(%x: tensor<?x3xui8>, %w: tensor<2x3xi8>, %zero: tensor<3xi8>, %o: index)
    -> tensor<?x3xi32> {
  %y = convnd.conv %x, %w layout [0, g] x [0, g] -> [0, g] zero_points [128, %zero] extents [%o]
     : (tensor<?x3xui8>, tensor<2x3xi8>, tensor<3xi8>) -> tensor<?x3xi32>
  return %y : tensor<?x3xi32>
}

func.func @spatial(%x: tensor<1x2x8xf32>) -> (tensor<1x2xf32>, tensor<1x2x7xf32>) {
  %0 = convnd.pool average %x layout [n, c, 0] window [3] strides [2] dilations [1]
       padding [[1, 1]] ceil_mode count_padding : (tensor<1x2x8xf32>) -> tensor<1x2x5xf32>
  %1 = convnd.resize nearest %0 layout [n, c, 0] coordinates asymmetric rounding floor scales [2.0]
     : (tensor<1x2x5xf32>) -> tensor<1x2x10xf32>
  %2 = convnd.pool max %1 layout [n, c, 0] -> [n, c] global : (tensor<1x2x10xf32>) -> tensor<1x2xf32>
  %3 = convnd.resize linear %1 layout [n, c, 0] coordinates align_corners
     : (tensor<1x2x10xf32>) -> tensor<1x2x7xf32>
  return %2, %3 : tensor<1x2xf32>, tensor<1x2x7xf32>
}

func.func @lowered(%x: tensor<9x4xf32>, %w: tensor<2x3x4xf32>, %b: tensor<2xf32>)
    -> (tensor<4x2xf32>, tensor<4x2xf32>) {
  %0 = convnd.im2col %x layout <[0, c]> window <1 strides [2]>
     : tensor<9x4xf32> -> tensor<1x1x4x3x4xf32>
  %1 = convnd.gemm %0, %w layout <[k, 0, c]> -> <[0, k]> bias %b : tensor<2xf32>
     : tensor<1x1x4x3x4xf32>, tensor<2x3x4xf32> -> tensor<4x2xf32>
  %2 = tensor.empty() : tensor<4x2xf32>
  %3 = convnd.implicit_gemm ins(%x, %w : tensor<9x4xf32>, tensor<2x3x4xf32>)
       extras(%b : tensor<2xf32>) [#convnd.layout<[(g, k)]>] outs(%2 : tensor<4x2xf32>)
       layout <[0, c] x [k, 0, c] -> [0, k]> groups 1 window <1 strides [2]> {
  ^bb0(%sum: f32, %bias: f32):
    %4 = arith.addf %sum, %bias : f32
    convnd.yield %4 : f32
  } -> tensor<4x2xf32>
  return %1, %3 : tensor<4x2xf32>, tensor<4x2xf32>
}
