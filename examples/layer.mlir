// A 3x3 layer of ResNet-50, channels last, with a bias.
//
//   convnd-runner examples/layer.mlir --verify --bench

func.func @layer(%x: tensor<1x56x56x64xf32>,
                 %w: tensor<64x3x3x64xf32> {convnd.constant},
                 %b: tensor<64xf32> {convnd.constant}) -> tensor<1x56x56x64xf32> {
  %y = convnd.conv %x, %w, %b
         layout [n, 0, 1, c] x [k, 0, 1, c] -> [n, 0, 1, k]
         padding [[1, 1], [1, 1]]
       : (tensor<1x56x56x64xf32>, tensor<64x3x3x64xf32>, tensor<64xf32>)
         -> tensor<1x56x56x64xf32>
  return %y : tensor<1x56x56x64xf32>
}
