// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Lets a convolution round its own result, where linalg needs a second op.

#include "Linalg.h"

using namespace mlir;
using namespace mlir::convnd;

/// Returns the operand of an elementwise op whose body is just one `CastOp`.
template <typename CastOp>
static Value matchCast(Operation *candidate) {
  auto op = dyn_cast_if_present<linalg::GenericOp>(candidate);
  if (!op || !isPointwise(op) || !llvm::all_equal(op.getIndexingMapsArray()))
    return {};
  auto cast =
      op.getBody()->getTerminator()->getOperand(0).getDefiningOp<CastOp>();
  OpOperand *input = cast && !cast->hasAttr("roundingmode")
                         ? getInput(op, cast.getIn())
                         : nullptr;
  return input ? input->get() : Value();
}

static LogicalResult foldRounding(linalg::GenericOp op,
                                  PatternRewriter &rewriter) {
  Value sums = matchCast<arith::TruncFOp>(op);
  auto conv = sums ? sums.getDefiningOp<ConvOp>() : nullptr;
  if (!conv || !conv->hasOneUse())
    return failure();
  // The sums must be kept in the same type as before.
  Type from = conv.getType().getElementType();
  Type to = getElementTypeOrSelf(op.getType(0));
  bool isFloat8 = isa<Float8E4M3FNType, Float8E5M2Type>(to);
  if (from != conv.getAccumulatorType() ||
      from.isF64() != getElementTypeOrSelf(conv.getInput()).isF64() ||
      !(isFloat8 || isa<Float16Type, BFloat16Type, Float32Type>(to)) ||
      conv.getType().clone(to) != op.getType(0))
    return failure();

  Value bias = conv.getBias();
  Type biasType = isFloat8 ? rewriter.getF32Type() : to;
  if (bias && from != biasType) {
    bias = matchCast<arith::ExtFOp>(bias.getDefiningOp());
    if (!bias || getElementTypeOrSelf(bias) != biasType)
      return failure();
  }
  rewriter.modifyOpInPlace(conv, [&] {
    if (bias)
      conv.getBiasMutable().assign(bias);
    conv.getResult().setType(conv.getType().clone(to));
  });
  rewriter.replaceOp(op, conv);
  return success();
}

void convnd::populateFoldRoundingPatterns(RewritePatternSet &patterns) {
  patterns.add(foldRounding);
}
