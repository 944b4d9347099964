// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// From upstream's quantised types and casts to convnd and linalg on integers.

#ifndef CONVND_CONVERSION_QUANTTOCONVND_PASSES_TD
#define CONVND_CONVERSION_QUANTTOCONVND_PASSES_TD

include "mlir/Pass/PassBase.td"

def StripQuantTypes : Pass<"convnd-strip-quant-types"> {
  let summary = "Gives quantised tensors the integer types that store them";
  let description = [{
    TOSA's ops name their zero points and scales themselves, so they mean the
    same on plain integers, as do the ops of `func` and `tensor`. A `u8` becomes
    a `ui8`. Only the casts of the `quant` dialect keep quantised types.

    Nothing changes if an op of another dialect has such a type.
  }];
  let dependentDialects = ["::mlir::tensor::TensorDialect"];
}

def QuantToConvNd : Pass<"quant-to-convnd"> {
  let summary = "Keeps a quantised network in integers";
  let description = [{
    Removes `quant.qcast`, `quant.dcast` and `quant.scast`, on ranked tensors
    with one scale or one for each slice along an axis.

    | between the casts | becomes |
    | --- | --- |
    | a `convnd.conv` of two 8-bit operands | an integer convolution |
    | a bias, a residual sum, a ReLU or another clamp | part of one requantisation, which `--convnd-fuse` makes an epilogue |
    | a max pool, a nearest resize, a concat, a pad, a transpose or a view | the same op on 8 bits |
    | any other pool, resize or generic | an op that dequantises each element as it reads it |

    `quant.qcast` rounds to even and saturates, and takes a NaN to the least
    value. Scales are multiplied together ahead of time, so a result may be one
    step from that of the ops in floats.
  }];
  let dependentDialects = [
    "::mlir::affine::AffineDialect", "::mlir::arith::ArithDialect",
    "::mlir::cf::ControlFlowDialect", "::mlir::linalg::LinalgDialect",
    "::mlir::math::MathDialect", "::mlir::tensor::TensorDialect"
  ];
}

#endif // CONVND_CONVERSION_QUANTTOCONVND_PASSES_TD
