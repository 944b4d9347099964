// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// From a convolution to a gather and a contraction, and on to one kernel's op.

#ifndef CONVND_CONVERSION_CONVTOGEMM_PASSES_TD
#define CONVND_CONVERSION_CONVTOGEMM_PASSES_TD

include "mlir/Pass/PassBase.td"

def ConvToGemm : Pass<"convnd-conv-to-gemm"> {
  let summary = "Turns each convolution into an im2col gather and a contraction";
  let description = [{
    Replaces `convnd.conv` by `convnd.im2col` and `convnd.gemm`. Constraints on
    dynamic extents become `cf.assert`s.
  }];
  let dependentDialects = [
    "::mlir::affine::AffineDialect", "::mlir::arith::ArithDialect",
    "::mlir::cf::ControlFlowDialect", "::mlir::tensor::TensorDialect"
  ];
}

def FoldGather : Pass<"convnd-fold-gather"> {
  let summary = "Folds each im2col gather into the contractions that read it";
  let description = [{
    Replaces a `convnd.gemm` of a `convnd.im2col` by a `convnd.implicit_gemm`,
    whose epilogue adds the bias and rounds. No patches are then stored.
  }];
  let dependentDialects = [
    "::mlir::affine::AffineDialect", "::mlir::arith::ArithDialect",
    "::mlir::tensor::TensorDialect"
  ];
}

#endif // CONVND_CONVERSION_CONVTOGEMM_PASSES_TD
