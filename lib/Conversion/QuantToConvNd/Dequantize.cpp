// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Lowers quant.dcast into its readers, so that its floats are not stored.

#include "Uniform.h"

#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::convnd;
using namespace mlir::convnd::quantized;

static linalg::GenericOp buildFloats(ImplicitLocOpBuilder &b,
                                     const Uniform &source) {
  Type compute = source.getComputeType();
  Type expressed = source.type.getExpressedType();
  Value integers = buildIntegers(b, source.tensor);
  Elementwise floats(b, integers);
  AffineMap identity = floats.getIdentity();
  auto element = floats.read(integers, identity);
  auto zero = floats.read(source.zeroPoints, compute, source.axis, identity);
  auto scale = floats.read(source.scales, compute, source.axis, identity);
  Value result = floats.build(expressed, [&](ImplicitLocOpBuilder &) {
    Expr x = convert(element(), compute);
    x = x - zero();
    return (x * scale()).to(expressed);
  });
  return result.getDefiningOp<linalg::GenericOp>();
}

/// Computes the one element of `floats` that `read` takes.
static void computeElement(linalg::GenericOp floats, tensor::ExtractOp read,
                           RewriterBase &rewriter) {
  ImplicitLocOpBuilder b(read.getLoc(), read);
  auto indices = llvm::to_vector_of<Value>(read.getIndices());
  SmallVector<Value> elements;
  for (OpOperand *input : floats.getDpsInputOperands())
    elements.push_back(tensor::ExtractOp::create(
        b, input->get(),
        permute<Value>(floats.getMatchingIndexingMap(input), indices)));
  rewriter.replaceOp(read, cloneBody(b, *floats.getBody(), elements));
}

static LogicalResult mergeIntoReader(linalg::GenericOp floats, OpOperand &use,
                                     RewriterBase &rewriter) {
  Operation *reader = use.getOwner();
  if (auto extract = dyn_cast<tensor::ExtractOp>(reader)) {
    computeElement(floats, extract, rewriter);
    return success();
  }
  if (!linalg::areElementwiseOpsFusable(&use))
    return failure();
  // Upstream would make the floats a further result for their other readers.
  rewriter.setInsertionPoint(reader);
  Operation *own = rewriter.clone(*floats);
  use.set(own->getResult(0));
  FailureOr<linalg::ElementwiseOpFusionResult> merged =
      linalg::fuseElementwiseOps(rewriter, &use);
  if (succeeded(merged)) {
    rewriter.replaceOp(reader, merged->fusedOp->getResults().take_back(
                                   reader->getNumResults()));
    rewriter.eraseOp(own);
  }
  return success();
}

void quantized::lowerDequantize(quant::DequantizeCastOp op,
                                RewriterBase &rewriter) {
  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  Uniform source(op.getInput());
  linalg::GenericOp floats = buildFloats(b, source);
  rewriter.replaceOp(op, floats);
  // Sums and biases are as wide as their floats.
  if (source.type.getStorageTypeIntegralWidth() > 16)
    return;
  // Each merge replaces a reader, and so any other use that it has.
  while (llvm::any_of(floats->getUses(), [&](OpOperand &use) {
    return succeeded(mergeIntoReader(floats, use, rewriter));
  })) {
  }
}
