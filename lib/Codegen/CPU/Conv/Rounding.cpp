// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// The end of a requantisation, which takes as long as a short reduction.

#include "Kernel.h"

#include "ConvNd/Dialect/ConvNd/Utils/SmallCasts.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace mlir::convnd;

/// AVX-512's conversion rounds to even, and takes what is too large to the
/// largest integer. The upper clamp is then part of the narrowing store.
static LogicalResult roundToUnsignedBytes(arith::FPToUIOp op) {
  constexpr int64_t lanes = 16, currentRounding = 4;
  Emitter emitter(op);
  Value floats = op.getIn();
  if (floats.getType() != VectorType::get(lanes, emitter.getF32Type()) ||
      !getElementTypeOrSelf(op).isInteger(8) ||
      !(floats = skipRounding(emitter, floats)))
    return failure();
  // A lone upper clamp also takes the place of NaN, as the conversion does.
  floats = skipBound<arith::MinNumFOp>(floats, UINT8_MAX);
  auto words = VectorType::get(lanes, emitter.getI32Type());
  Value rounded =
      LLVM::CallIntrinsicOp::create(
          emitter, words,
          emitter.getStringAttr("llvm.x86.avx512.mask.cvtps2udq.512"),
          ValueRange{floats, emitter.zero(words),
                     emitter.constant(emitter.getI16Type(), -1),
                     emitter.constant(emitter.getI32Type(), currentRounding)})
          .getResult(0);
  Value clamped = arith::MinUIOp::create(emitter, rounded,
                                         emitter.constant(words, UINT8_MAX));
  op.replaceAllUsesWith(
      arith::TruncIOp::create(emitter, op.getType(), clamped).getResult());
  op.erase();
  return success();
}

void cpu::shortenRounding(Operation *cast, const CPUTarget &target) {
  auto toUnsigned = dyn_cast<arith::FPToUIOp>(cast);
  if (!target.hasMasks || !toUnsigned ||
      failed(roundToUnsignedBytes(toUnsigned)))
    roundByAdding(cast);
}
