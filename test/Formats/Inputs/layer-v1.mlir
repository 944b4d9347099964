// The function that the samples of compiled and tuned code were made from.

func.func @layer(%x: tensor<?xf32>, %w: tensor<3xf32> {convnd.constant}, %b: tensor<1xf32>)
    -> tensor<?xf32> {
  %y = convnd.conv %x, %w, %b layout [0] x [0] -> [0] strides [2]
     : (tensor<?xf32>, tensor<3xf32>, tensor<1xf32>) -> tensor<?xf32>
  return %y : tensor<?xf32>
}
