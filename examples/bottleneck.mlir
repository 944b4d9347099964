// A bottleneck block of ResNet-50 in PyTorch's layout: three convolutions, each
// with a batch norm, and a residual connection. It compiles to three kernels.
//
//   convnd-runner examples/bottleneck.mlir --verify --bench --explain

!Wide = tensor<1x256x56x56xf32>
!Narrow = tensor<1x64x56x56xf32>
!Any = tensor<1x?x56x56xf32>

#element = affine_map<(n, c, y, x) -> (n, c, y, x)>
#scale = affine_map<(n, c, y, x) -> (0, c)>
#shift = affine_map<(n, c, y, x) -> (1, c)>

// Batch norm at inference. The rows of %norm are its scale and its shift.
func.func private @batch_norm(%x: !Any, %norm: tensor<2x?xf32>) -> !Any {
  %y = linalg.generic {
         indexing_maps = [#element, #scale, #shift, #element],
         iterator_types = ["parallel", "parallel", "parallel", "parallel"]}
       ins(%x, %norm, %norm : !Any, tensor<2x?xf32>, tensor<2x?xf32>) outs(%x : !Any) {
  ^bb0(%value: f32, %scale: f32, %shift: f32, %unused: f32):
    %scaled = arith.mulf %value, %scale : f32
    %shifted = arith.addf %scaled, %shift : f32
    linalg.yield %shifted : f32
  } -> !Any
  return %y : !Any
}

func.func private @norm_relu(%x: !Narrow, %norm: tensor<2x64xf32>) -> !Narrow {
  %any = tensor.cast %x : !Narrow to !Any
  %any_norm = tensor.cast %norm : tensor<2x64xf32> to tensor<2x?xf32>
  %normed = call @batch_norm(%any, %any_norm) : (!Any, tensor<2x?xf32>) -> !Any
  %narrow = tensor.cast %normed : !Any to !Narrow
  %zero = arith.constant dense<0.0> : !Narrow
  %y = arith.maximumf %narrow, %zero : !Narrow
  return %y : !Narrow
}

func.func @bottleneck(%x: !Wide,
                      %w1: tensor<64x256x1x1xf32> {convnd.constant},
                      %norm1: tensor<2x64xf32> {convnd.constant},
                      %w2: tensor<64x64x3x3xf32> {convnd.constant},
                      %norm2: tensor<2x64xf32> {convnd.constant},
                      %w3: tensor<256x64x1x1xf32> {convnd.constant},
                      %norm3: tensor<2x256xf32> {convnd.constant}) -> !Wide {
  %conv1 = convnd.conv %x, %w1 layout [n, c, 0, 1] x [k, c, 0, 1] -> [n, k, 0, 1]
           : (!Wide, tensor<64x256x1x1xf32>) -> !Narrow
  %act1 = call @norm_relu(%conv1, %norm1) : (!Narrow, tensor<2x64xf32>) -> !Narrow

  %conv2 = convnd.conv %act1, %w2 layout [n, c, 0, 1] x [k, c, 0, 1] -> [n, k, 0, 1]
             padding [[1, 1], [1, 1]]
           : (!Narrow, tensor<64x64x3x3xf32>) -> !Narrow
  %act2 = call @norm_relu(%conv2, %norm2) : (!Narrow, tensor<2x64xf32>) -> !Narrow

  %conv3 = convnd.conv %act2, %w3 layout [n, c, 0, 1] x [k, c, 0, 1] -> [n, k, 0, 1]
           : (!Narrow, tensor<256x64x1x1xf32>) -> !Wide
  %any = tensor.cast %conv3 : !Wide to !Any
  %any_norm = tensor.cast %norm3 : tensor<2x256xf32> to tensor<2x?xf32>
  %normed = call @batch_norm(%any, %any_norm) : (!Any, tensor<2x?xf32>) -> !Any
  %wide = tensor.cast %normed : !Any to !Wide

  %sum = arith.addf %wide, %x : !Wide
  %zero = arith.constant dense<0.0> : !Wide
  %y = arith.maximumf %sum, %zero : !Wide
  return %y : !Wide
}
