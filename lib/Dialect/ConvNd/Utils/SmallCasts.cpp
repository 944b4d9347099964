// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Casts between f32 and small integers, by an addition in place of a conversion.

#include "ConvNd/Dialect/ConvNd/Utils/SmallCasts.h"
#include "ConvNd/Dialect/ConvNd/Utils/Expr.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

static bool isWholeConstant(Value value) {
  while (auto broadcast = value.getDefiningOp<vector::BroadcastOp>())
    value = broadcast.getSource();
  APFloat constant(0.0F);
  return matchPattern(value, m_ConstantFloat(&constant)) &&
         constant.isInteger();
}

/// A value that rounds to `value`, if that is a rounding and then clamps by
/// whole numbers.
static Value skipRounding(OpBuilder &b, Value value) {
  if (auto round = value.getDefiningOp<math::RoundEvenOp>())
    return round.getOperand();
  Operation *clamp = value.getDefiningOp();
  if (!isa_and_nonnull<arith::MaximumFOp, arith::MinimumFOp, arith::MaxNumFOp,
                       arith::MinNumFOp>(clamp) ||
      !isWholeConstant(clamp->getOperand(1)))
    return {};
  Value operand = skipRounding(b, clamp->getOperand(0));
  if (!operand)
    return {};
  Operation *copy = b.clone(*clamp);
  copy->setOperand(0, operand);
  return copy->getResult(0);
}

// Adding 1.5 * 2^23 rounds, and leaves the integer in the low bits.
void convnd::roundByAdding(Operation *cast) {
  Value value = cast->getOperand(0);
  Type type = cast->getResult(0).getType();
  ImplicitLocOpBuilder b(cast->getLoc(), cast);
  if (!getElementTypeOrSelf(value).isF32() ||
      getElementTypeOrSelf(type).getIntOrFloatBitWidth() > 16 ||
      !(value = skipRounding(b, value)))
    return;
  Value anchor = createScalarOrSplatConstant(b, b.getLoc(), value.getType(),
                                             APFloat(0x1.8p23F));
  auto vector = dyn_cast<VectorType>(type);
  Value bits = arith::BitcastOp::create(
      b, vector ? Type(vector.clone(b.getI32Type())) : b.getI32Type(),
      arith::AddFOp::create(b, value, anchor));
  cast->replaceAllUsesWith(arith::TruncIOp::create(b, type, bits));
  cast->erase();
}

// A byte in the low bits of 2^23 adds itself to that number.
void convnd::widenByAdding(Operation *cast) {
  if (!getElementTypeOrSelf(cast->getOperand(0)).isInteger(8) ||
      !getElementTypeOrSelf(cast->getResult(0)).isF32())
    return;
  constexpr float anchor = 0x1p23F;
  int32_t offset = isa<arith::SIToFPOp>(cast) ? -INT8_MIN : 0;
  ImplicitLocOpBuilder b(cast->getLoc(), cast);
  Expr bits = Expr(b, cast->getOperand(0))
                  .cast<arith::ExtUIOp>(b.getI32Type())
                  .apply<arith::XOrIOp>(
                      Expr(llvm::bit_cast<int32_t>(anchor) | offset));
  Value number =
      bits.cast<arith::BitcastOp>(b.getF32Type()) - (double(anchor) + offset);
  cast->getResult(0).replaceAllUsesWith(number);
  cast->erase();
}
