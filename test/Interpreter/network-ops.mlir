// The ops of common networks, in upstream dialects. Each decomposes into the
// atoms checked here; pytorch.py checks the values.
// RUN: convnd-opt %s --convnd-print-atoms -o /dev/null | FileCheck %s

!V = tensor<8xf32>
!R = tensor<6xf32>
!M = tensor<6x8xf32>
!S = tensor<6x6xf32>
!X = tensor<2x4x3x5xf32>

#all = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
#column = affine_map<(i, j) -> (j)>
#each = {indexing_maps = [#all, #all], iterator_types = ["parallel", "parallel"]}
#by_row = {indexing_maps = [#row, #all], iterator_types = ["parallel", "parallel"]}
#by_column = {indexing_maps = [#column, #all], iterator_types = ["parallel", "parallel"]}
#over_rows = {indexing_maps = [#all, #row], iterator_types = ["parallel", "reduction"]}

// CHECK-LABEL: atoms @matmul
// CHECK: Mul mulf
// CHECK: Reduce sum
func.func @matmul(%a: !S, %b: !M) -> !M {
  %zero = arith.constant dense<0.0> : !M
  %y = linalg.matmul ins(%a, %b : !S, !M) outs(%zero : !M) -> !M
  return %y : !M
}

// CHECK-LABEL: atoms @softmax
// CHECK: Reduce max
// CHECK: Exp exp
// CHECK: Reduce sum
// CHECK: Mul divf
func.func @softmax(%x: !S) -> !S {
  %empty = tensor.empty() : !S
  %y = linalg.softmax dimension(1) ins(%x : !S) outs(%empty : !S) -> !S
  return %y : !S
}

// CHECK-LABEL: atoms @causal_attention
// CHECK: Reduce sum
// CHECK: Cmp select
// CHECK: from linalg.softmax
// CHECK: from linalg.matmul
func.func @causal_attention(%q: !M, %k: !M, %v: !M) -> !M {
  %zero = arith.constant dense<0.0> : !S
  %scale = arith.constant 0.353553391 : f32
  %never = arith.constant 0xFF800000 : f32
  %scores = linalg.contract indexing_maps = [affine_map<(i, j, c) -> (i, c)>,
      affine_map<(i, j, c) -> (j, c)>, affine_map<(i, j, c) -> (i, j)>]
      ins(%q, %k : !M, !M) outs(%zero : !S) -> !S
  %masked = linalg.generic #each ins(%scores : !S) outs(%zero : !S) {
  ^bb0(%s: f32, %unused: f32):
    %i = linalg.index 0 : index
    %j = linalg.index 1 : index
    %past = arith.cmpi ule, %j, %i : index
    %scaled = arith.mulf %s, %scale : f32
    %r = arith.select %past, %scaled, %never : f32
    linalg.yield %r : f32
  } -> !S
  %weights = call @softmax(%masked) : (!S) -> !S
  %y = call @matmul(%weights, %v) : (!S, !M) -> !M
  return %y : !M
}

// Row i, column j: i / 10000^((j mod 4) / 4).
func.func private @angles() -> !M {
  %base = arith.constant 10000.0 : f32
  %step = arith.constant -0.25 : f32
  %y = tensor.generate {
  ^bb0(%i: index, %j: index):
    %pair = affine.apply affine_map<(j) -> (j mod 4)>(%j)
    %0 = arith.index_cast %i : index to i32
    %1 = arith.index_cast %pair : index to i32
    %position = arith.sitofp %0 : i32 to f32
    %2 = arith.sitofp %1 : i32 to f32
    %3 = arith.mulf %2, %step : f32
    %frequency = math.powf %base, %3 : f32
    %r = arith.mulf %position, %frequency : f32
    tensor.yield %r : f32
  } : !M
  return %y : !M
}

// CHECK-LABEL: atoms @sinusoidal_embedding
// CHECK: Exp powf
// CHECK: Exp sin
// CHECK: Exp cos
func.func @sinusoidal_embedding() -> !M {
  %angles = call @angles() : () -> !M
  %half = tensor.extract_slice %angles[0, 0] [6, 4] [1, 1] : !M to tensor<6x4xf32>
  %sin = math.sin %half : tensor<6x4xf32>
  %cos = math.cos %half : tensor<6x4xf32>
  %y = tensor.concat dim(1) %sin, %cos : (tensor<6x4xf32>, tensor<6x4xf32>) -> !M
  return %y : !M
}

// CHECK-LABEL: atoms @rotary_embedding
// CHECK: Add negf
// CHECK: Exp cos
// CHECK: Mul fma
func.func @rotary_embedding(%x: !M) -> !M {
  %angles = call @angles() : () -> !M
  %low = tensor.extract_slice %x[0, 0] [6, 4] [1, 1] : !M to tensor<6x4xf32>
  %high = tensor.extract_slice %x[0, 4] [6, 4] [1, 1] : !M to tensor<6x4xf32>
  %minus = arith.negf %high : tensor<6x4xf32>
  %turned = tensor.concat dim(1) %minus, %low : (tensor<6x4xf32>, tensor<6x4xf32>) -> !M
  %cos = math.cos %angles : !M
  %sin = math.sin %angles : !M
  %part = arith.mulf %turned, %sin : !M
  %y = math.fma %x, %cos, %part : !M
  return %y : !M
}

// CHECK-LABEL: atoms @embedding_lookup
// CHECK: Read checked
// CHECK: Read arg0[
func.func @embedding_lookup(%table: tensor<10x8xf32>, %tokens: tensor<6xi64>) -> !M {
  %empty = tensor.empty() : !M
  %y = linalg.generic #by_row ins(%tokens : tensor<6xi64>) outs(%empty : !M) {
  ^bb0(%token: i64, %unused: f32):
    %i = arith.index_cast %token : i64 to index
    %j = linalg.index 1 : index
    %r = tensor.extract %table[%i, %j] : tensor<10x8xf32>
    linalg.yield %r : f32
  } -> !M
  return %y : !M
}

// CHECK-LABEL: atoms @kv_cache_update
// CHECK: Cmp select
// CHECK-NEXT: Write
func.func @kv_cache_update(%cache: !M, %new: !V, %at: index) -> !M {
  %y = tensor.insert_slice %new into %cache[%at, 0] [1, 8] [1, 1] : !V into !M
  return %y : !M
}

// CHECK-LABEL: atoms @argmax
// CHECK: Reduce fold1(
func.func @argmax(%x: !M) -> tensor<6xi64> {
  %least = arith.constant dense<0xFF800000> : !R
  %first = arith.constant dense<0> : tensor<6xi64>
  %y:2 = linalg.generic {indexing_maps = [#all, #row, #row], iterator_types = ["parallel", "reduction"]}
      ins(%x : !M) outs(%least, %first : !R, tensor<6xi64>) {
  ^bb0(%a: f32, %best: f32, %where: i64):
    %j = linalg.index 1 : index
    %here = arith.index_cast %j : index to i64
    %wins = arith.cmpf ogt, %a, %best : f32
    %0 = arith.select %wins, %a, %best : f32
    %1 = arith.select %wins, %here, %where : i64
    linalg.yield %0, %1 : f32, i64
  } -> (!R, tensor<6xi64>)
  return %y#1 : tensor<6xi64>
}

// CHECK-LABEL: atoms @nan_to_num
// CHECK: Cmp comparef({{.*}} ? {{.*}})
// CHECK: Cmp select
func.func @nan_to_num(%x: !V) -> !V {
  %zero = arith.constant dense<0.0> : !V
  %most = arith.constant dense<3.40282347e38> : !V
  %least = arith.negf %most : !V
  %nan = math.isnan %x : !V
  %number = arith.select %nan, %zero, %x : tensor<8xi1>, !V
  %y = math.clampf %number to [%least, %most] : !V
  return %y : !V
}

// CHECK-LABEL: atoms @kronecker
// CHECK: Mul mulf
// CHECK-NEXT: Write
// CHECK-NEXT: result t0 as [36, 48]
func.func @kronecker(%a: !S, %b: !M) -> tensor<36x48xf32> {
  %empty = tensor.empty() : tensor<6x6x6x8xf32>
  %blocks = linalg.elementwise kind = #linalg.elementwise_kind<mul> indexing_maps = [
      affine_map<(i, k, j, l) -> (i, j)>, affine_map<(i, k, j, l) -> (k, l)>,
      affine_map<(i, k, j, l) -> (i, k, j, l)>]
      ins(%a, %b : !S, !M) outs(%empty : tensor<6x6x6x8xf32>) -> tensor<6x6x6x8xf32>
  %y = tensor.collapse_shape %blocks [[0, 1], [2, 3]] : tensor<6x6x6x8xf32> into tensor<36x48xf32>
  return %y : tensor<36x48xf32>
}

// Each element becomes the mean of its row.
func.func private @row_means(%x: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %rows = tensor.dim %x, %c0 : tensor<?x?xf32>
  %columns = tensor.dim %x, %c1 : tensor<?x?xf32>
  %0 = arith.index_cast %columns : index to i32
  %count = arith.sitofp %0 : i32 to f32
  %zeros = tensor.splat %zero[%rows] : tensor<?xf32>
  %sums = linalg.reduce { arith.addf } ins(%x : tensor<?x?xf32>) outs(%zeros : tensor<?xf32>) dimensions = [1]
  %y = linalg.generic #by_row ins(%sums : tensor<?xf32>) outs(%x : tensor<?x?xf32>) {
  ^bb0(%sum: f32, %unused: f32):
    %r = arith.divf %sum, %count : f32
    linalg.yield %r : f32
  } -> tensor<?x?xf32>
  return %y : tensor<?x?xf32>
}

// CHECK-LABEL: atoms @rms_norm
// CHECK: Reduce sum
// CHECK: Exp rsqrt
func.func @rms_norm(%x: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %epsilon = arith.constant 1.0e-5 : f32
  %squares = arith.mulf %x, %x : tensor<?x?xf32>
  %means = call @row_means(%squares) : (tensor<?x?xf32>) -> tensor<?x?xf32>
  %y = linalg.generic #each ins(%means : tensor<?x?xf32>) outs(%x : tensor<?x?xf32>) {
  ^bb0(%mean: f32, %a: f32):
    %0 = arith.addf %mean, %epsilon : f32
    %1 = math.rsqrt %0 : f32
    %r = arith.mulf %a, %1 : f32
    linalg.yield %r : f32
  } -> tensor<?x?xf32>
  return %y : tensor<?x?xf32>
}

// CHECK-LABEL: atoms @layer_norm
// CHECK: Reduce sum
// CHECK: Add subf
// CHECK: Reduce sum
// CHECK: Exp rsqrt
func.func @layer_norm(%x: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %means = call @row_means(%x) : (tensor<?x?xf32>) -> tensor<?x?xf32>
  %centred = arith.subf %x, %means : tensor<?x?xf32>
  %y = call @rms_norm(%centred) : (tensor<?x?xf32>) -> tensor<?x?xf32>
  return %y : tensor<?x?xf32>
}

// CHECK-LABEL: atoms @instance_norm
// CHECK: over [15]
// CHECK: Exp rsqrt
func.func @instance_norm(%x: !X) -> !X {
  %rows = tensor.collapse_shape %x [[0, 1], [2, 3]] : !X into tensor<8x15xf32>
  %0 = tensor.cast %rows : tensor<8x15xf32> to tensor<?x?xf32>
  %1 = call @layer_norm(%0) : (tensor<?x?xf32>) -> tensor<?x?xf32>
  %2 = tensor.cast %1 : tensor<?x?xf32> to tensor<8x15xf32>
  %y = tensor.expand_shape %2 [[0, 1], [2, 3]] output_shape [2, 4, 3, 5] : tensor<8x15xf32> into !X
  return %y : !X
}

// CHECK-LABEL: atoms @group_norm
// CHECK: over [30]
// CHECK: Exp rsqrt
func.func @group_norm(%x: !X) -> !X {
  %groups = arith.constant dense<[4, 30]> : tensor<2xindex>
  %shape = arith.constant dense<[2, 4, 3, 5]> : tensor<4xindex>
  %rows = tensor.reshape %x(%groups) : (!X, tensor<2xindex>) -> tensor<4x30xf32>
  %0 = tensor.cast %rows : tensor<4x30xf32> to tensor<?x?xf32>
  %1 = call @layer_norm(%0) : (tensor<?x?xf32>) -> tensor<?x?xf32>
  %y = tensor.reshape %1(%shape) : (tensor<?x?xf32>, tensor<4xindex>) -> !X
  return %y : !X
}

// CHECK-LABEL: atoms @batch_norm
// CHECK: over [6]
// CHECK: Exp rsqrt
func.func @batch_norm(%x: !M, %gamma: !V) -> !M {
  %empty = tensor.empty() : tensor<8x6xf32>
  %rows = linalg.transpose ins(%x : !M) outs(%empty : tensor<8x6xf32>) permutation = [1, 0]
  %0 = tensor.cast %rows : tensor<8x6xf32> to tensor<?x?xf32>
  %1 = call @layer_norm(%0) : (tensor<?x?xf32>) -> tensor<?x?xf32>
  %2 = tensor.cast %1 : tensor<?x?xf32> to tensor<8x6xf32>
  %normal = linalg.transpose ins(%2 : tensor<8x6xf32>) outs(%x : !M) permutation = [1, 0]
  %y = linalg.generic #by_column ins(%gamma : !V) outs(%normal : !M) {
  ^bb0(%g: f32, %a: f32):
    %r = arith.mulf %a, %g : f32
    linalg.yield %r : f32
  } -> !M
  return %y : !M
}

// ReLU, leaky ReLU, ELU, softplus and clamp.
// CHECK-LABEL: atoms @rectifiers
// CHECK: Cmp maximumf
// CHECK: Cmp select
// CHECK: Exp expm1
// CHECK: Exp log1p
// CHECK: Cmp minimumf
func.func @rectifiers(%x: !M) -> (!M, !M, !M, !M, !M) {
  %zero = arith.constant dense<0.0> : !M
  %slope = arith.constant dense<0.01> : !M
  %one = arith.constant dense<1.0> : !M
  %relu = arith.maximumf %x, %zero : !M
  %positive = arith.cmpf ogt, %x, %zero : !M
  %0 = arith.mulf %x, %slope : !M
  %leaky = arith.select %positive, %x, %0 : tensor<6x8xi1>, !M
  %1 = math.expm1 %x : !M
  %elu = arith.select %positive, %x, %1 : tensor<6x8xi1>, !M
  %2 = math.exp %x : !M
  %softplus = math.log1p %2 : !M
  %clamped = math.clampf %x to [%zero, %one] : !M
  return %relu, %leaky, %elu, %softplus, %clamped : !M, !M, !M, !M, !M
}

// Sigmoid, SiLU, tanh, GELU, and the gated units GLU and SwiGLU.
// CHECK-LABEL: atoms @smooth_activations
// CHECK: Exp exp
// CHECK: Mul divf
// CHECK: Exp tanh
// CHECK: Exp erf
func.func @smooth_activations(%x: !M, %value: !M) -> (!M, !M, !M, !M, !M, !M) {
  %half = arith.constant dense<0.5> : !M
  %root = arith.constant dense<0.707106781> : !M
  %one = arith.constant dense<1.0> : !M
  %0 = arith.negf %x : !M
  %1 = math.exp %0 : !M
  %2 = arith.addf %1, %one : !M
  %sigmoid = arith.divf %one, %2 : !M
  %silu = arith.mulf %x, %sigmoid : !M
  %tanh = math.tanh %x : !M
  %3 = arith.mulf %x, %root : !M
  %4 = math.erf %3 : !M
  %5 = math.fma %4, %half, %half : !M
  %gelu = arith.mulf %x, %5 : !M
  %glu = arith.mulf %value, %sigmoid : !M
  %swiglu = arith.mulf %value, %silu : !M
  return %sigmoid, %silu, %tanh, %gelu, %glu, %swiglu : !M, !M, !M, !M, !M, !M
}

// With a scale of 1/64 and a zero point of 3.
// CHECK-LABEL: atoms @quantise_and_back
// CHECK: Cmp roundeven
// CHECK: Cmp fptosi
// CHECK: Cmp sitofp
func.func @quantise_and_back(%x: !M) -> (tensor<6x8xi8>, !M) {
  %scale = arith.constant dense<0.015625> : !M
  %point = arith.constant dense<3.0> : !M
  %least = arith.constant dense<-128.0> : !M
  %most = arith.constant dense<127.0> : !M
  %0 = arith.divf %x, %scale : !M
  %1 = math.roundeven %0 : !M
  %2 = arith.addf %1, %point : !M
  %3 = math.clampf %2 to [%least, %most] : !M
  %q = arith.fptosi %3 : !M to tensor<6x8xi8>
  %4 = arith.sitofp %q : tensor<6x8xi8> to !M
  %5 = arith.subf %4, %point : !M
  %y = arith.mulf %5, %scale : !M
  return %q, %y : tensor<6x8xi8>, !M
}

// CHECK-LABEL: atoms @pixel_shuffle
// CHECK: t0 :
// CHECK-NEXT: Read arg0[
// CHECK-NEXT: Write
// CHECK-NEXT: result
func.func @pixel_shuffle(%x: !X) -> tensor<2x1x6x10xf32> {
  %blocks = tensor.expand_shape %x [[0], [1, 2, 3], [4], [5]] output_shape [2, 1, 2, 2, 3, 5]
      : !X into tensor<2x1x2x2x3x5xf32>
  %empty = tensor.empty() : tensor<2x1x3x2x5x2xf32>
  %moved = linalg.transpose ins(%blocks : tensor<2x1x2x2x3x5xf32>)
      outs(%empty : tensor<2x1x3x2x5x2xf32>) permutation = [0, 1, 4, 2, 5, 3]
  %y = tensor.collapse_shape %moved [[0], [1], [2, 3], [4, 5]]
      : tensor<2x1x3x2x5x2xf32> into tensor<2x1x6x10xf32>
  return %y : tensor<2x1x6x10xf32>
}

// CHECK-LABEL: atoms @lora_update
// CHECK: over [2] from linalg.matmul
// CHECK: Reduce sum(%
func.func @lora_update(%w: !M, %b: tensor<6x2xf32>, %a: tensor<2x8xf32>) -> !M {
  %alpha = arith.constant dense<0.25> : tensor<6x2xf32>
  %scaled = arith.mulf %b, %alpha : tensor<6x2xf32>
  %y = linalg.matmul ins(%scaled, %a : tensor<6x2xf32>, tensor<2x8xf32>) outs(%w : !M) -> !M
  return %y : !M
}

// CHECK-LABEL: atoms @pack_and_back
// CHECK: from linalg.pack
// CHECK: from linalg.unpack
func.func @pack_and_back(%x: !M) -> (tensor<3x3x3x2xf32>, !M) {
  %one = arith.constant 1.0 : f32
  %empty = tensor.empty() : tensor<3x3x3x2xf32>
  %tiles = linalg.pack %x padding_value(%one : f32) outer_dims_perm = [1, 0] inner_dims_pos = [1, 0]
      inner_tiles = [3, 2] into %empty : !M -> tensor<3x3x3x2xf32>
  %doubled = arith.addf %tiles, %tiles : tensor<3x3x3x2xf32>
  %y = linalg.unpack %doubled outer_dims_perm = [1, 0] inner_dims_pos = [1, 0] inner_tiles = [3, 2]
      into %x : tensor<3x3x3x2xf32> -> !M
  return %tiles, %y : tensor<3x3x3x2xf32>, !M
}

// CHECK-LABEL: atoms @recurrence
// CHECK-COUNT-3: Exp tanh
// CHECK-NOT: Exp tanh
func.func @recurrence(%w: !S, %start: !M) -> !M {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %y = scf.for %step = %c0 to %c3 step %c1 iter_args(%state = %start) -> !M {
    %0 = linalg.matmul ins(%w, %state : !S, !M) outs(%start : !M) -> !M
    %next = math.tanh %0 : !M
    scf.yield %next : !M
  }
  return %y : !M
}

// The products of rows, and an overlap-add, whose result map is no permutation.
// CHECK-LABEL: atoms @general_reductions
// CHECK: Reduce fold0(
// CHECK: over [6, 8]
func.func @general_reductions(%x: !M) -> (!R, tensor<18xf32>) {
  %ones = arith.constant dense<1.0> : !R
  %zeros = arith.constant dense<0.0> : tensor<18xf32>
  %products = linalg.generic #over_rows ins(%x : !M) outs(%ones : !R) {
  ^bb0(%a: f32, %product: f32):
    %r = arith.mulf %a, %product : f32
    linalg.yield %r : f32
  } -> !R
  %signal = linalg.generic {indexing_maps = [#all, affine_map<(i, j) -> (2 * i + j)>],
      iterator_types = ["reduction", "reduction"]} ins(%x : !M) outs(%zeros : tensor<18xf32>) {
  ^bb0(%a: f32, %sum: f32):
    %r = arith.addf %a, %sum : f32
    linalg.yield %r : f32
  } -> tensor<18xf32>
  return %products, %signal : !R, tensor<18xf32>
}
