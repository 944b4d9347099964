// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Keeps ptxas from converting a float whose low bits are stored.

#include "FloatBits.h"
#include "mlir/Analysis/SliceAnalysis.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

/// Whether integer ops lead from `cast` to something narrower than `bits`.
static bool isNarrowed(Operation *cast, unsigned bits) {
  auto getWidth = [](Operation *op) {
    auto type =
        op->getNumResults() == 1
            ? dyn_cast<IntegerType>(getElementTypeOrSelf(op->getResult(0)))
            : IntegerType();
    return type ? type.getWidth() : 0;
  };
  ForwardSliceOptions options([&](Operation *op) { return getWidth(op) > 1; });
  options.inclusive = true;
  SetVector<Operation *> slice;
  getForwardSlice(cast, &slice, options);
  return llvm::any_of(slice,
                      [&](Operation *op) { return getWidth(op) < bits; });
}

Value convnd::emitPTX(ImplicitLocOpBuilder &b, StringRef instruction,
                      StringRef constraints, Type type, ValueRange operands) {
  return LLVM::InlineAsmOp::create(
             b, type, operands, instruction, constraints,
             /*has_side_effects=*/false, /*is_align_stack=*/false,
             LLVM::tailcallkind::TailCallKind::None, nullptr, nullptr)
      .getRes();
}

Value convnd::emitMove(ImplicitLocOpBuilder &b, Value number) {
  unsigned bits = number.getType().getIntOrFloatBitWidth();
  char kind = bits == 16 ? 'h' : bits == 32 ? 'r' : 'l';
  Value word = LLVM::BitcastOp::create(b, b.getIntegerType(bits), number);
  return emitPTX(b, llvm::formatv("mov.b{0} $0, $1;", bits).str(),
                 llvm::formatv("={0},{0}", kind).str(), word.getType(), word);
}

void convnd::guardFloatBits(LLVM::BitcastOp cast) {
  Value source = cast.getArg();
  auto element = dyn_cast<FloatType>(getElementTypeOrSelf(source));
  if (!element || !isNarrowed(cast, element.getWidth()))
    return;
  ImplicitLocOpBuilder b(cast.getLoc(), cast);
  auto type = dyn_cast<VectorType>(source.getType());
  if (!type)
    return cast.getArgMutable().assign(emitMove(b, source));
  Value words = LLVM::PoisonOp::create(
      b, type.clone(b.getIntegerType(element.getWidth())));
  for (int64_t lane = 0; lane < type.getNumElements(); ++lane) {
    Value index = LLVM::ConstantOp::create(b, b.getI32Type(), lane);
    Value word = emitMove(b, LLVM::ExtractElementOp::create(b, source, index));
    words = LLVM::InsertElementOp::create(b, words, word, index);
  }
  cast.getArgMutable().assign(words);
}
