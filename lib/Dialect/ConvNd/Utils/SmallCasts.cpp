// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Rounds an f32 to a small integer without the two conversions that spell it.

#include "ConvNd/Dialect/ConvNd/Utils/SmallCasts.h"
#include "ConvNd/Dialect/ConvNd/Utils/Generic.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

std::optional<double> convnd::getSplatNumber(Value value) {
  while (auto broadcast = value.getDefiningOp<vector::BroadcastOp>())
    value = broadcast.getSource();
  return getConstantNumber(value);
}

static bool isWholeConstant(Value value) {
  std::optional<double> number = convnd::getSplatNumber(value);
  return number && std::isfinite(*number) && *number == std::trunc(*number);
}

Value convnd::skipRounding(OpBuilder &b, Value value) {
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
