// A small 3-D U-Net in PyTorch's layout: convolutions with instance norm, two
// max pools down, a transposed convolution and a trilinear resize up, and two
// skip connections.
//
//   convnd-runner examples/unet3d.mlir --verify --bench --explain

!Input = tensor<1x4x24x24x24xf32>
!Full = tensor<1x16x24x24x24xf32>
!Half = tensor<1x32x12x12x12xf32>
!Quarter = tensor<1x32x6x6x6xf32>
!Any = tensor<1x?x?x?x?xf32>
!PerChannel = tensor<1x?xf32>

#element = affine_map<(n, c, z, y, x) -> (n, c, z, y, x)>
#channel = affine_map<(n, c, z, y, x) -> (n, c)>

// Instance norm, then ReLU.
func.func private @norm_relu(%x: !Any) -> !Any {
  %mean = convnd.pool average %x layout [n, c, 0, 1, 2] -> [n, c] global : (!Any) -> !PerChannel
  %squares = linalg.generic {
               indexing_maps = [#element, #channel, #element],
               iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel"]}
             ins(%x, %mean : !Any, !PerChannel) outs(%x : !Any) {
  ^bb0(%value: f32, %centre: f32, %unused: f32):
    %distance = arith.subf %value, %centre : f32
    %square = arith.mulf %distance, %distance : f32
    linalg.yield %square : f32
  } -> !Any
  %variance = convnd.pool average %squares layout [n, c, 0, 1, 2] -> [n, c] global
              : (!Any) -> !PerChannel

  %epsilon = arith.constant 1.0e-5 : f32
  %zero = arith.constant 0.0 : f32
  %scale = linalg.map ins(%variance : !PerChannel) outs(%variance : !PerChannel)
    (%value: f32, %unused: f32) {
      %safe = arith.addf %value, %epsilon : f32
      %inverse = math.rsqrt %safe : f32
      linalg.yield %inverse : f32
    }
  %y = linalg.generic {
         indexing_maps = [#element, #channel, #channel, #element],
         iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel"]}
       ins(%x, %mean, %scale : !Any, !PerChannel, !PerChannel) outs(%x : !Any) {
  ^bb0(%value: f32, %centre: f32, %factor: f32, %unused: f32):
    %distance = arith.subf %value, %centre : f32
    %normed = arith.mulf %distance, %factor : f32
    %positive = arith.maximumf %normed, %zero : f32
    linalg.yield %positive : f32
  } -> !Any
  return %y : !Any
}

func.func private @norm_relu_full(%x: !Full) -> !Full {
  %any = tensor.cast %x : !Full to !Any
  %normed = call @norm_relu(%any) : (!Any) -> !Any
  %y = tensor.cast %normed : !Any to !Full
  return %y : !Full
}

func.func private @norm_relu_half(%x: !Half) -> !Half {
  %any = tensor.cast %x : !Half to !Any
  %normed = call @norm_relu(%any) : (!Any) -> !Any
  %y = tensor.cast %normed : !Any to !Half
  return %y : !Half
}

func.func @unet3d(%x: !Input,
                  %w_down1: tensor<16x4x3x3x3xf32> {convnd.constant},
                  %w_down2: tensor<32x16x3x3x3xf32> {convnd.constant},
                  %w_bottom: tensor<32x32x3x3x3xf32> {convnd.constant},
                  %b_bottom: tensor<32xf32> {convnd.constant},
                  %w_grow: tensor<32x32x2x2x2xf32> {convnd.constant},
                  %w_up2: tensor<32x64x3x3x3xf32> {convnd.constant},
                  %w_up1: tensor<16x48x3x3x3xf32> {convnd.constant},
                  %w_head: tensor<3x16x1x1x1xf32> {convnd.constant},
                  %b_head: tensor<3xf32> {convnd.constant}) -> tensor<1x3x24x24x24xf32> {
  %down1 = convnd.conv %x, %w_down1
             layout [n, c, 0, 1, 2] x [k, c, 0, 1, 2] -> [n, k, 0, 1, 2]
             padding [[1, 1], [1, 1], [1, 1]]
           : (!Input, tensor<16x4x3x3x3xf32>) -> !Full
  %skip1 = call @norm_relu_full(%down1) : (!Full) -> !Full
  %pool1 = convnd.pool max %skip1 layout [n, c, 0, 1, 2] window [2, 2, 2] strides [2, 2, 2]
           : (!Full) -> tensor<1x16x12x12x12xf32>

  %down2 = convnd.conv %pool1, %w_down2
             layout [n, c, 0, 1, 2] x [k, c, 0, 1, 2] -> [n, k, 0, 1, 2]
             padding [[1, 1], [1, 1], [1, 1]]
           : (tensor<1x16x12x12x12xf32>, tensor<32x16x3x3x3xf32>) -> !Half
  %skip2 = call @norm_relu_half(%down2) : (!Half) -> !Half
  %pool2 = convnd.pool max %skip2 layout [n, c, 0, 1, 2] window [2, 2, 2] strides [2, 2, 2]
           : (!Half) -> !Quarter

  %bottom = convnd.conv %pool2, %w_bottom, %b_bottom
              layout [n, c, 0, 1, 2] x [k, c, 0, 1, 2] -> [n, k, 0, 1, 2]
              padding [[1, 1], [1, 1], [1, 1]]
            : (!Quarter, tensor<32x32x3x3x3xf32>, tensor<32xf32>) -> !Quarter
  %zero = arith.constant dense<0.0> : !Quarter
  %active = arith.maximumf %bottom, %zero : !Quarter

  // ConvTranspose3d(32, 32, kernel_size=2, stride=2)
  %grown2 = convnd.conv %active, %w_grow
              layout [n, c, 0, 1, 2] x [c, k, 0, 1, 2] -> [n, k, 0, 1, 2]
              padding [[1, 1], [1, 1], [1, 1]] input_dilations [2, 2, 2] reverse [0, 1, 2]
            : (!Quarter, tensor<32x32x2x2x2xf32>) -> !Half
  %join2 = tensor.concat dim(1) %grown2, %skip2 : (!Half, !Half) -> tensor<1x64x12x12x12xf32>
  %up2 = convnd.conv %join2, %w_up2
           layout [n, c, 0, 1, 2] x [k, c, 0, 1, 2] -> [n, k, 0, 1, 2]
           padding [[1, 1], [1, 1], [1, 1]]
         : (tensor<1x64x12x12x12xf32>, tensor<32x64x3x3x3xf32>) -> !Half
  %act2 = call @norm_relu_half(%up2) : (!Half) -> !Half

  %grown1 = convnd.resize linear %act2 layout [n, c, 0, 1, 2]
            : (!Half) -> tensor<1x32x24x24x24xf32>
  %join1 = tensor.concat dim(1) %grown1, %skip1
           : (tensor<1x32x24x24x24xf32>, !Full) -> tensor<1x48x24x24x24xf32>
  %up1 = convnd.conv %join1, %w_up1
           layout [n, c, 0, 1, 2] x [k, c, 0, 1, 2] -> [n, k, 0, 1, 2]
           padding [[1, 1], [1, 1], [1, 1]]
         : (tensor<1x48x24x24x24xf32>, tensor<16x48x3x3x3xf32>) -> !Full
  %act1 = call @norm_relu_full(%up1) : (!Full) -> !Full

  %y = convnd.conv %act1, %w_head, %b_head
         layout [n, c, 0, 1, 2] x [k, c, 0, 1, 2] -> [n, k, 0, 1, 2]
       : (!Full, tensor<3x16x1x1x1xf32>, tensor<3xf32>) -> tensor<1x3x24x24x24xf32>
  return %y : tensor<1x3x24x24x24xf32>
}
