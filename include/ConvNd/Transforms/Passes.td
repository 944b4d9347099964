// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// The passes that rewrite a graph of convolutions and linalg ops.

#ifndef CONVND_TRANSFORMS_PASSES_TD
#define CONVND_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

def CheckInput : Pass<"convnd-check-input", "ModuleOp"> {
  let summary = "Refuses what the pipelines would crash on, change or skip";
  let description = [{
    | refused | because |
    | --- | --- |
    | an op of an unknown dialect that has a region | upstream's inliner crashes on it |
    | a tensor with an encoding, such as a sparse one | bufferization would make it dense |
    | a nested module with work on tensors, or `linalg` or `convnd` ops | only the outermost module is lowered |

    A private function that nothing uses is not looked at.
  }];
}

def Canonicalize : Pass<"convnd-canonicalize"> {
  let summary = "Canonicalizes, with a limit on the number of rewrites";
  let description = [{
    As `--canonicalize`, but patterns that undo each other give an error rather
    than a pass that never ends. The limit grows with the number of ops.
  }];
}

def BoxScalars : Pass<"convnd-box-scalars", "ModuleOp"> {
  let summary = "Passes an entry function's scalars as tensors of rank 0";
  let description = [{
    An entry function is public, has no caller, and has a tensor in its
    signature. Its scalar results, and its scalar arguments other than `index`,
    become tensors of rank 0, so that they can live in device memory.
  }];
  let dependentDialects = ["tensor::TensorDialect"];
}

def CheckViews : Pass<"convnd-check-views"> {
  let summary = "Asserts that run-time slices, casts and reshapes fit";
  let description = [{
    Upstream leaves a slice, index, cast, reshape or concat undefined if its
    run-time sizes do not fit. Each gets a `cf.assert`, so that such a call is
    refused before any kernel runs.
  }];
  let dependentDialects = ["arith::ArithDialect", "cf::ControlFlowDialect",
                           "tensor::TensorDialect"];
}

def Generalize : Pass<"convnd-generalize"> {
  let summary = "Writes upstream computations on tensors as linalg.generic";
  let description = [{
    Covers named `linalg` ops, softmax, pack and unpack, `arith` and `math` ops
    on tensors, and the `tensor` ops that make or move elements. Views,
    `tensor.pad` and `tensor.concat` stay, since they may yet fold away.
  }];
  let dependentDialects = ["affine::AffineDialect", "arith::ArithDialect",
                           "linalg::LinalgDialect", "math::MathDialect",
                           "tensor::TensorDialect"];
}

def FoldIntoConv : Pass<"convnd-fold-into-conv"> {
  let summary = "Turns the ops that only re-index an operand into clauses";
  let description = [{
    | producer | becomes |
    | --- | --- |
    | a transpose, or a reshape that splits off `g` | the operand's layout |
    | a flip of the filter | `reverse` |
    | a strided insertion into zeros | `input_dilations` |
    | `tensor.pad` by a constant | `padding`, with its value |
    | a gather, or a concat of slices, that pads | `padding`, with its mode |
    | a nearest `convnd.resize` by whole factors | the input repeat |

    In a function that has the attribute `convnd.sums_taps`, an input repeat then
    becomes an input dilation, with a filter whose neighbouring taps are added up.
  }];
  let dependentDialects = ["arith::ArithDialect", "linalg::LinalgDialect",
                           "tensor::TensorDialect"];
}

def Fuse : Pass<"convnd-fuse"> {
  let summary = "Merges elementwise ops with each other and into GEMMs";
  let description = [{
    An elementwise `linalg.generic` that is the only reader of a
    `convnd.implicit_gemm` joins its epilogue. Any other is merged into its
    readers where computing it again costs less than storing it. One that is left
    becomes a further result of the GEMM before it, or else the prologue of the
    one after it. A reduction over the pixels of a GEMM's result becomes that
    op's combiners.
  }];
  let dependentDialects = ["affine::AffineDialect", "arith::ArithDialect",
                           "linalg::LinalgDialect", "tensor::TensorDialect"];
}

def ChooseLayouts : Pass<"convnd-choose-layouts"> {
  let summary = "Stores the tensors between layers channels-last";
  let description = [{
    Reorders the dimensions of each intermediate tensor that a
    `convnd.implicit_gemm` reads or writes, if every op that touches it can
    follow at no cost. Arguments, results and constants keep their order.
  }];
  let dependentDialects = ["arith::ArithDialect", "tensor::TensorDialect"];
}

def AssignDestinations : Pass<"convnd-assign-destinations"> {
  let summary = "Gives each op the tensor that it will write";
  let description = [{
    `tensor.concat` and `tensor.pad` become insertions, and concats that each
    extend the one before share one tensor. Then every op gets a `tensor.empty`
    of its own, which leaves the reuse of memory to the buffer plan.
  }];
  let dependentDialects = ["affine::AffineDialect", "arith::ArithDialect",
                           "linalg::LinalgDialect", "tensor::TensorDialect"];
}

def SinkScalars : Pass<"convnd-sink-scalars"> {
  let summary = "Moves scalar work into the ops that use it";
  let description = [{
    Afterwards the body of a `linalg.generic` takes only constants and sizes
    from outside, so the host never reads tensor data. Indices that come from
    data are clamped to the tensor that they address.
  }];
  let dependentDialects = ["arith::ArithDialect", "linalg::LinalgDialect",
                           "tensor::TensorDialect"];
}

def MergeSiblings : Pass<"convnd-merge-siblings"> {
  let summary = "Lets independent generics share a kernel";
  let description = [{
    Reductions that walk the same tensor become one op with several results, as
    do the maps of their results. What depends only on constant weights is left alone.
  }];
}

def FinishReductions : Pass<"convnd-finish-reductions"> {
  let summary = "Joins a reduction to the fill before it and the map after it";
  let description = [{
    A `linalg.generic` that reduces into filled tensors becomes a
    `convnd.reduce`, which needs no fill. If the first op to read its results is
    elementwise, that becomes its `finish`.
  }];
  let dependentDialects = ["::mlir::convnd::ConvNdDialect"];
}

def Bufferize : Pass<"convnd-bufferize", "ModuleOp"> {
  let summary = "Runs one-shot bufferization with ConvNd's calling convention";
  let description = [{
    Arguments have identity layouts and are only read. Each result is a whole
    allocation that no other result shares. Where dynamic extents of a
    `linalg.generic` must agree, a `cf.assert` checks that they do. The memrefs
    of an op that will become a kernel must be strided, and in the default
    memory space.
  }];
  let dependentDialects = ["affine::AffineDialect", "arith::ArithDialect",
                           "bufferization::BufferizationDialect",
                           "cf::ControlFlowDialect", "memref::MemRefDialect"];
}

def WriteInPlace : Pass<"convnd-write-in-place"> {
  let summary = "Lets producers write the slices that they are copied into";
  let description = [{
    Replaces a temporary buffer by the `memref.subview` that it is copied to,
    where nothing else touches those elements meanwhile. The inputs of a concat
    are then written in place, even if other ops read them too.
  }];
}

def ExpandMath : Pass<"convnd-expand-math"> {
  let summary = "Expands f8 casts and transcendentals into plain arithmetic";
  let description = [{
    Works on scalars and vectors. No op remains that would become a call into
    libm or a device library, and f8 values are only moved and bitcast.
  }];
  let dependentDialects = ["arith::ArithDialect", "math::MathDialect"];
}

#endif // CONVND_TRANSFORMS_PASSES_TD
