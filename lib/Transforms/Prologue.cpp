// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Merges an elementwise generic into the implicit GEMM that reads it.

#include "ConvNd/Dialect/ConvNd/Utils/BufferLimit.h"
#include "ConvNd/Dialect/ConvNd/Utils/Generic.h"
#include "Epilogue.h"

using namespace mlir;
using namespace mlir::convnd;

/// The one input that is as large as the result and of its type, or null. A
/// second one would be read again for each tap.
static OpOperand *findMappedInput(linalg::GenericOp op) {
  auto whole = llvm::filter_to_vector(op.getDpsInputOperands(),
                                      [&](OpOperand *input) -> bool {
                                        return bool(getLoopsToDims(op, *input));
                                      });
  if (whole.size() != 1)
    return nullptr;
  auto from = cast<ShapedType>(whole.front()->get().getType());
  auto to = cast<ShapedType>(op->getResult(0).getType());
  AffineMap toInput =
      getLoopsToDims(op, *whole.front())
          .compose(inversePermutation(op.getIndexingMapsArray().back()));
  return from == to.clone(permute(toInput, to.getShape())) ? whole.front()
                                                           : nullptr;
}

Obstacle convnd::findPrologueObstacle(linalg::GenericOp op,
                                      ImplicitGemmOp gemm) {
  if (Obstacle obstacle = findRegionObstacle(op))
    return obstacle;
  if (op->getBlock() != gemm->getBlock())
    return kOtherBlock;
  if (!isPointwise(op) || !op->hasOneUse())
    return "other ops read it too";
  if (gemm.getPrologue())
    return "the convolution has a prologue already";
  if (!isa<FloatType>(getElementTypeOrSelf(gemm.getInput())))
    return "its result is not a float";
  if (!fitsOneKernel(op, gemm, gemm.getInput()))
    return kTooManyBuffers;
  return findMappedInput(op)
             ? nullptr
             : "it needs exactly one operand of its result's size and type";
}

LogicalResult convnd::fusePrologue(ImplicitGemmOp gemm,
                                   PatternRewriter &rewriter) {
  auto op = gemm.getInput().getDefiningOp<linalg::GenericOp>();
  if (!op || findPrologueObstacle(op, gemm))
    return failure();
  OpOperand *mapped = findMappedInput(op);

  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  GemmParts parts = GemmParts::of(gemm);
  SmallVector<LayoutDim> loopRoles =
      permute(inversePermutation(op.getIndexingMapsArray().back()),
              parts.input.attr.getDims());
  parts.input = {mapped->get(),
                 LayoutAttr::get(b.getContext(),
                                 permute<LayoutDim>(getLoopsToDims(op, *mapped),
                                                    loopRoles))};
  parts.hasPrologue = true;
  SmallVector<OpOperand *> inputs = op.getDpsInputOperands();
  std::stable_partition(inputs.begin(), inputs.end(),
                        [&](OpOperand *input) { return input == mapped; });
  for (OpOperand *input : llvm::drop_begin(inputs))
    parts.prologueExtras.push_back(buildExtra(
        b, input->get(), op.getMatchingIndexingMap(input), loopRoles));

  ImplicitGemmOp fused = parts.build(b, gemm);
  Block *prologue = b.createBlock(&fused.getPrologues().front());
  SmallVector<Value> elements(inputs.size());
  for (OpOperand *input : inputs)
    elements[input->getOperandNumber()] =
        prologue->addArgument(getElementTypeOrSelf(input->get()), b.getLoc());
  YieldOp::create(b, inlineBody(b, *op.getBody(), elements));
  rewriter.replaceOp(gemm, fused);
  return success();
}
