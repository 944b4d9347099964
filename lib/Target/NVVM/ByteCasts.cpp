// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Casts between f32 and bytes, which bound the speed of a quantised layer.

#include "ByteCasts.h"
#include "ConvNd/Dialect/ConvNd/Utils/Expr.h"
#include "ConvNd/Dialect/ConvNd/Utils/SmallCasts.h"
#include "FloatBits.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

#include <cfloat>

using namespace mlir;
using namespace mlir::convnd;

static constexpr int64_t kWordBytes = 4;

/// The number of lanes, if `bytes` is a vector of i8 and `wide` has elements of
/// `bits`. Otherwise 0.
static int64_t countLanes(Value bytes, Value wide, unsigned bits) {
  auto type = dyn_cast<VectorType>(bytes.getType());
  return type && type.getRank() == 1 && type.getElementType().isInteger(8) &&
                 getElementTypeOrSelf(wide).getIntOrFloatBitWidth() == bits
             ? type.getNumElements()
             : 0;
}

/// Each hexadecimal digit of `picks` names a byte: from 0 of `low`, and from 4
/// of `high`.
static Expr pickBytes(const Expr &low, const Expr &high, int64_t picks) {
  ImplicitLocOpBuilder &b = low.getBuilder();
  return {b, emitPTX(b, "prmt.b32 $0, $1, $2, $3;", "=r,r,r,r", b.getI32Type(),
                     {low, low.like(high), low.like(picks)})};
}

/// The bits of a vector, in words of up to 32.
static SmallVector<Expr> splitIntoWords(ImplicitLocOpBuilder &b, Value vector) {
  auto type = cast<VectorType>(vector.getType());
  int64_t bits = type.getNumElements() * type.getElementTypeBitWidth();
  int64_t wordBits = std::min<int64_t>(bits, 32);
  Value all = vector::BitCastOp::create(
      b, VectorType::get(bits / wordBits, b.getIntegerType(wordBits)), vector);
  return llvm::map_to_vector(llvm::seq(bits / wordBits), [&](int64_t number) {
    return Expr(b, vector::ExtractOp::create(b, all, number));
  });
}

static Value viewAsPair(const Expr &word, Type half) {
  ImplicitLocOpBuilder &b = word.getBuilder();
  Value one = vector::BroadcastOp::create(b, VectorType::get(1, b.getI32Type()),
                                          Value(word));
  return vector::BitCastOp::create(b, VectorType::get(2, half), one);
}

static void replaceByWords(ImplicitLocOpBuilder &b, Operation *cast,
                           ArrayRef<Value> words) {
  Value result = cast->getResult(0);
  Value all = vector::FromElementsOp::create(
      b, VectorType::get(int64_t(words.size()), words.front().getType()),
      words);
  result.replaceAllUsesWith(
      b.createOrFold<vector::BitCastOp>(result.getType(), all));
  cast->erase();
}

/// Skips the clamps that the instruction makes anyway. It takes a NaN to 0.
static Value skipSaturation(Value value, bool isSigned) {
  Value below =
      skipBound<arith::MinNumFOp>(value, isSigned ? INT8_MAX : UINT8_MAX);
  if (!below.getDefiningOp<arith::MaxNumFOp>())
    return value;
  return isSigned ? below : skipBound<arith::MaxNumFOp>(below, 0);
}

LogicalResult convnd::roundToBytesInPairs(Operation *cast) {
  Value floats = cast->getOperand(0);
  int64_t lanes = countLanes(cast->getResult(0), floats, 32);
  ImplicitLocOpBuilder b(cast->getLoc(), cast);
  if (lanes == 0 || (lanes != 2 && lanes % kWordBytes) ||
      !(floats = skipRounding(b, floats)))
    return failure();
  bool isSigned = isa<arith::FPToSIOp>(cast);
  floats = skipSaturation(floats, isSigned);

  // ptxas makes one instruction of each pack and its two conversions.
  Type i32 = b.getI32Type();
  auto round = [&](int64_t lane) {
    Value number = vector::ExtractOp::create(b, floats, lane);
    return emitPTX(b, "cvt.rni.s32.f32 $0, $1;", "=r,f", i32, number);
  };
  std::string pack = llvm::formatv("cvt.pack.sat.{0}8.s32.b32 $0, $1, $2, $3;",
                                   isSigned ? 's' : 'u');
  int64_t wordLanes = std::min(lanes, kWordBytes);
  Type wordType = b.getIntegerType(8 * wordLanes);
  SmallVector<Value> words;
  for (int64_t first = 0; first < lanes; first += wordLanes) {
    // Each pair goes in at the low end, and moves the earlier one up.
    Value word = arith::ConstantIntOp::create(b, i32, 0);
    for (int64_t high = first + wordLanes - 1; high > first; high -= 2)
      word = emitPTX(b, pack, "=r,r,r,r", i32,
                     {round(high), round(high - 1), word});
    words.push_back(Expr(b, word).to(wordType));
  }
  replaceByWords(b, cast, words);
  return success();
}

// A byte is an f16 that counts units of 2^-24. The factor makes up for that.
LogicalResult convnd::widenBytesAsSubnormals(Operation *cast) {
  constexpr double units = 0x1p24;
  int64_t lanes = countLanes(cast->getOperand(0), cast->getResult(0), 32);
  if (lanes == 0 || lanes % kWordBytes || !isa<arith::UIToFPOp>(cast) ||
      !cast->hasOneUse())
    return failure();
  auto fma = dyn_cast<math::FmaOp>(*cast->user_begin());
  std::optional<double> factor = fma && fma.getA() == cast->getResult(0)
                                     ? getSplatNumber(fma.getB())
                                     : std::nullopt;
  if (!factor || std::abs(*factor * units) > FLT_MAX)
    return failure();

  ImplicitLocOpBuilder b(cast->getLoc(), cast);
  fma.getBMutable().set(createScalarOrSplatConstant(
      b, b.getLoc(), fma.getType(), APFloat(float(*factor * units))));
  SmallVector<Value> numbers;
  for (const Expr &word : splitIntoWords(b, cast->getOperand(0))) {
    for (int64_t picks : {0x4140, 0x4342}) {
      Value pair = viewAsPair(pickBytes(word, 0, picks), b.getF16Type());
      for (int64_t lane : {0, 1})
        numbers.push_back(Expr(b, vector::ExtractOp::create(b, pair, lane))
                              .to(b.getF32Type()));
    }
  }
  replaceByWords(b, cast, numbers);
  return success();
}

// A byte in the low bits of 2^23 adds itself to that number.
void convnd::widenBytesByAdding(Operation *cast) {
  int64_t lanes = countLanes(cast->getOperand(0), cast->getResult(0), 32);
  if (lanes == 0 || lanes % kWordBytes)
    return;
  ImplicitLocOpBuilder b(cast->getLoc(), cast);
  constexpr float anchor = 0x1p23F;
  int offset = isa<arith::SIToFPOp>(cast) ? -INT8_MIN : 0;
  SmallVector<Value> numbers;
  for (const Expr &word : splitIntoWords(b, cast->getOperand(0))) {
    Expr natural = word.apply<arith::XOrIOp>(Expr(int(offset * 0x01010101U)));
    for (int64_t byte : llvm::seq(kWordBytes))
      numbers.push_back(
          pickBytes(natural, llvm::bit_cast<int32_t>(anchor), 0x7650 + byte)
              .cast<arith::BitcastOp>(b.getF32Type()) -
          (double(anchor) + offset));
  }
  replaceByWords(b, cast, numbers);
}

// A half-word's high byte decides its order, whatever the low one holds.
void convnd::compareBytesInPairs(Operation *op) {
  int64_t lanes = countLanes(op->getResult(0), op->getResult(0), 8);
  if (lanes == 0 || lanes % kWordBytes)
    return;
  ImplicitLocOpBuilder b(op->getLoc(), op);
  auto compare = [&](const Expr &left, const Expr &right) {
    Value first = viewAsPair(left, b.getI16Type());
    Value second = viewAsPair(right, b.getI16Type());
    Operation *wide = b.create(OperationState(
        b.getLoc(), op->getName(), {first, second}, first.getType()));
    return splitIntoWords(b, wide->getResult(0)).front();
  };
  SmallVector<Expr> lefts = splitIntoWords(b, op->getOperand(0));
  SmallVector<Value> words;
  for (auto [left, right] :
       llvm::zip_equal(lefts, splitIntoWords(b, op->getOperand(1)))) {
    Expr even = compare(left * 256, right * 256);
    words.push_back(pickBytes(even, compare(left, right), 0x7351));
  }
  replaceByWords(b, op, words);
}

void convnd::spreadPair(arith::ExtUIOp op) {
  if (countLanes(op.getIn(), op, 16) != 2)
    return;
  ImplicitLocOpBuilder b(op.getLoc(), op);
  Expr pair = splitIntoWords(b, op.getIn()).front();
  replaceByWords(
      b, op, {pickBytes(pair.cast<arith::ExtUIOp>(b.getI32Type()), 0, 0x4140)});
}

void convnd::gatherLowBytes(arith::TruncIOp op) {
  int64_t lanes = countLanes(op, op.getIn(), 16);
  if (lanes == 0 || lanes % kWordBytes)
    return;
  ImplicitLocOpBuilder b(op.getLoc(), op);
  SmallVector<Expr> pairs = splitIntoWords(b, op.getIn());
  SmallVector<Value> words;
  for (size_t first = 0; first < pairs.size(); first += 2)
    words.push_back(pickBytes(pairs[first], pairs[first + 1], 0x6420));
  replaceByWords(b, op, words);
}
