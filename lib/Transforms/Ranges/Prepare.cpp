// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Brings a function into the few ops whose axes are known.

#include "Prepare.h"

#include "ConvNd/Dialect/ConvNd/Utils/Generic.h"
#include "ConvNd/Dialect/ConvNd/Utils/Rewrite.h"
#include "ConvNd/Transforms/Passes.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::convnd;

/// The scalar that fills a tensor, if that is a constant.
static Value buildFill(ImplicitLocOpBuilder &b, Value tensor) {
  std::optional<double> number = getUniformNumber(tensor);
  return number ? buildConstant(b, getElementTypeOrSelf(tensor), *number)
                : Value();
}

/// A concat of a constant and one other tensor pads that.
static LogicalResult concatToPad(tensor::ConcatOp op,
                                 PatternRewriter &rewriter) {
  if (op.getInputs().size() != 2)
    return failure();
  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  for (unsigned side : {0, 1}) {
    Value filled = op.getInputs()[side];
    Value padding = buildFill(b, filled);
    if (!padding)
      continue;
    SmallVector<OpFoldResult> zeros(op.getRank(), b.getIndexAttr(0));
    std::array amounts = {zeros, zeros};
    amounts[side][op.getDim()] =
        tensor::getMixedSize(b, b.getLoc(), filled, int64_t(op.getDim()));
    rewriter.replaceOpWithNewOp<tensor::PadOp>(op, op.getType(),
                                               op.getInputs()[1 - side],
                                               amounts[0], amounts[1], padding);
    return success();
  }
  return failure();
}

/// Codecs pad the end up to a whole stride. The rest can still fold.
static LogicalResult splitDynamicPad(tensor::PadOp op,
                                     PatternRewriter &rewriter) {
  SmallVector<OpFoldResult> low = op.getMixedLowPad(),
                            high = op.getMixedHighPad();
  if (getConstantIntValues(high) || llvm::all_of(low, isZeroInteger) ||
      !op.getConstantPaddingValue())
    return failure();
  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  std::optional<double> number =
      getConstantNumber(op.getConstantPaddingValue());
  if (!number)
    return failure();
  Value padding = buildConstant(b, op.getType().getElementType(), *number);
  SmallVector<OpFoldResult> zeros(low.size(), b.getIndexAttr(0));
  auto fold = [](ArrayRef<OpFoldResult> list) {
    SmallVector<OpFoldResult> folded(list);
    (void)foldDynamicIndexList(folded);
    return folded;
  };
  Value longer = tensor::PadOp::create(b, Type(), op.getSource(), zeros,
                                       fold(high), padding);
  rewriter.replaceOpWithNewOp<tensor::PadOp>(op, op.getType(), longer,
                                             fold(low), zeros, padding);
  return success();
}

static RewritePatternSet getCommonPatterns(MLIRContext *context) {
  RewritePatternSet patterns(context);
  populateGeneralizePatterns(patterns);
  populateFoldIntoConvPatterns(patterns);
  return patterns;
}

LogicalResult convnd::prepareForRanges(func::FuncOp function) {
  return applyBounded(function, getCommonPatterns(function.getContext()));
}

LogicalResult convnd::prepareToStream(func::FuncOp function) {
  RewritePatternSet patterns = getCommonPatterns(function.getContext());
  patterns.add(concatToPad).add(splitDynamicPad);
  return applyBounded(function, std::move(patterns));
}
