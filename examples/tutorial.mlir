// The layer of docs/tutorial.md: a strided 1-D convolution, a bias and a ReLU.

!X = tensor<8x100x64xf16>
!W = tensor<32x3x64xf16>
!Y = tensor<8x50x32xf16>

func.func @layer(%x: !X, %w: !W {convnd.constant}, %b: tensor<32xf16>) -> !Y {
  %y = convnd.conv %x, %w, %b layout [n, 0, c] x [k, 0, c] -> [n, 0, k]
       strides [2] padding [[1, 1]] : (!X, !W, tensor<32xf16>) -> !Y
  %zero = arith.constant dense<0.0> : !Y
  %z = arith.maximumf %y, %zero : !Y
  return %z : !Y
}
