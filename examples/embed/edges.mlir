// Another compiler's module: it sums the squared response of a Sobel filter to a
// ramp. Each of the 62 x 62 responses is 8, so @main gives 246016.

!Image = tensor<64x64xf32>
!Edges = tensor<62x62xf32>

func.func @edges(%image: !Image) -> !Edges {
  %sobel = arith.constant dense<[[-1.0, 0.0, 1.0], [-2.0, 0.0, 2.0], [-1.0, 0.0, 1.0]]> : tensor<3x3xf32>
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : !Edges
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : !Edges) -> !Edges
  %edges = linalg.conv_2d ins(%image, %sobel : !Image, tensor<3x3xf32>) outs(%zeros : !Edges) -> !Edges
  return %edges : !Edges
}

func.func @main() -> f32 {
  %ramp = tensor.generate {
  ^bb0(%row: index, %column: index):
    %whole = arith.index_cast %column : index to i32
    %pixel = arith.sitofp %whole : i32 to f32
    tensor.yield %pixel : f32
  } : !Image
  %edges = call @edges(%ramp) : (!Image) -> !Edges

  %zero = arith.constant dense<0.0> : tensor<f32>
  %sum = linalg.reduce ins(%edges : !Edges) outs(%zero : tensor<f32>) dimensions = [0, 1]
    (%edge: f32, %total: f32) {
      %square = arith.mulf %edge, %edge : f32
      %next = arith.addf %total, %square : f32
      linalg.yield %next : f32
    }
  %energy = tensor.extract %sum[] : tensor<f32>
  return %energy : f32
}
