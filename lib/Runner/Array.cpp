// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// An array in host memory, and conversion between element types.

#include "ConvNd/Runner/Array.h"

#include "ConvNd/Analysis/Atoms.h"
#include "mlir/IR/BuiltinTypes.h"
#include "llvm/ADT/APFloat.h"
#include "llvm/ADT/APSInt.h"
#include "llvm/ADT/StringExtras.h"

#include <cstring>

using namespace mlir;
using namespace mlir::convnd;
using runtime::error;
using runtime::Result;

static_assert(llvm::endianness::native == llvm::endianness::little,
              "elements are read as the low bytes of a word");

std::string convnd::toString(Type type) {
  std::string text;
  llvm::raw_string_ostream(text) << type;
  return text;
}

Result<Array> Array::allocate(Type type, runtime::Shape shape) {
  Array array{type, std::move(shape), 0, getElementBytes(type), {}};
  for (int64_t extent : array.shape)
    if (llvm::MulOverflow(array.bytes, extent, array.bytes))
      return error("the size of ", runtime::toString(array.shape),
                   " overflows 64 bits");
  array.size = array.bytes / getElementBytes(type);
  Result<runtime::Memory> memory = runtime::allocateOnHost(array.bytes);
  CONVND_TRY(memory);
  array.memory = *memory;
  return array;
}

static unsigned getBitWidth(Type type) {
  return type.isIndex() ? 64 : type.getIntOrFloatBitWidth();
}
static bool isUnsigned(Type type) {
  return type.isUnsignedInteger() || type.isInteger(1);
}

static APInt loadBits(Type type, const char *element) {
  uint64_t word = 0;
  std::memcpy(&word, element, getElementBytes(type));
  return APInt(getBitWidth(type), type.isInteger(1) ? word != 0 : word);
}

static void storeBits(Type type, uint64_t word, char *element) {
  std::memcpy(element, &word, getElementBytes(type));
}

static void storeFloat(FloatType type, APFloat value, char *element) {
  bool isInexact = false;
  value.convert(type.getFloatSemantics(), APFloat::rmNearestTiesToEven,
                &isInexact);
  storeBits(type, value.bitcastToAPInt().getZExtValue(), element);
}

void convnd::storeFloat(Type type, double value, char *element) {
  ::storeFloat(cast<FloatType>(type), APFloat(value), element);
}

Result<Array> convnd::convert(const Array &array, Type type) {
  if (array.type == type)
    return array;
  auto fromFloat = dyn_cast<FloatType>(array.type),
       toFloat = dyn_cast<FloatType>(type);
  if (fromFloat && !toFloat)
    return error("it holds ", toString(array.type), ", but integers (",
                 toString(type), ") are needed");
  Result<Array> result = Array::allocate(type, array.shape);
  CONVND_TRY(result);

  int64_t fromBytes = getElementBytes(array.type),
          toBytes = getElementBytes(type);
  auto lowest = APSInt::getMinValue(getBitWidth(type), isUnsigned(type));
  auto highest = APSInt::getMaxValue(getBitWidth(type), isUnsigned(type));
  for (int64_t i = 0; i < array.size; ++i) {
    APSInt bits(loadBits(array.type, array.data() + i * fromBytes),
                isUnsigned(array.type));
    char *element = result->data() + i * toBytes;
    if (fromFloat)
      ::storeFloat(toFloat, APFloat(fromFloat.getFloatSemantics(), bits),
                   element);
    else if (toFloat)
      storeFloat(type, bits.roundToDouble(bits.isSigned()), element);
    else if (APSInt::compareValues(bits, lowest) >= 0 &&
             APSInt::compareValues(bits, highest) <= 0)
      storeBits(type, bits.extOrTrunc(64).getZExtValue(), element);
    else
      return error("element ", i, " is ", llvm::toString(bits, 10), ", which ",
                   toString(type), " cannot hold");
  }
  return result;
}
