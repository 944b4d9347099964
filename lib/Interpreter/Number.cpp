// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Rounding, loading and storing of every element type.

#include "Number.h"

#include "ConvNd/Analysis/Atoms.h"
#include "mlir/IR/BuiltinTypeInterfaces.h"
#include "llvm/ADT/APFloat.h"

#include <cstring>
#include <map>
#include <mutex>

using namespace mlir;
using namespace mlir::convnd;

static const double *getTable(const llvm::fltSemantics &semantics) {
  static std::mutex mutex;
  static std::map<const llvm::fltSemantics *, std::vector<double>> tables;
  std::lock_guard<std::mutex> lock(mutex);
  std::vector<double> &table = tables[&semantics];
  unsigned width = APFloat::getSizeInBits(semantics);
  for (uint64_t bits = table.size(); bits >> width == 0; ++bits)
    table.push_back(APFloat(semantics, APInt(width, bits)).convertToDouble());
  return table.data();
}

NumberType::NumberType(Type type)
    : width(type.isIndex() ? 64 : type.getIntOrFloatBitWidth()),
      bytes(getElementBytes(type)) {
  auto floatType = dyn_cast<FloatType>(type);
  if (!floatType)
    return;
  semantics = &floatType.getFloatSemantics();
  epsilon = std::ldexp(1, 1 - int(APFloat::semanticsPrecision(*semantics)));
  smallestNormal = APFloat::getSmallestNormalized(*semantics).convertToDouble();
  largest = APFloat::getLargest(*semantics).convertToDouble();
  overflow = APFloat::semanticsHasInf(*semantics) ? INFINITY : NAN;
  if (width <= 16)
    table = getTable(*semantics);
}

void NumberType::round(Word *words, unsigned count) const {
  if (width == 64)
    return;
  if (width == 32) {
    for (unsigned i = 0; i < count; ++i)
      words[i] = toWord(static_cast<float>(toReal(words[i])));
    return;
  }
  for (unsigned i = 0; i < count; ++i) {
    double real = toReal(words[i]), ulp = getUlp(real);
    if (std::isfinite(real))
      real = std::nearbyint(real / ulp) * ulp;
    words[i] = toWord(std::abs(real) > largest ? real * overflow : real);
  }
}

void NumberType::load(const void *data, const int64_t *offsets, Word *words,
                      unsigned count) const {
  auto loadAs = [&](auto element, auto convert) {
    for (unsigned i = 0; i < count; ++i) {
      std::memcpy(&element,
                  static_cast<const char *>(data) +
                      offsets[i] * sizeof(element),
                  sizeof(element));
      words[i] = convert(element);
    }
  };
  auto narrow = [type = *this](uint64_t bits) {
    return type.table ? toWord(type.table[bits]) : type.wrap(bits);
  };
  if (bytes == 1)
    loadAs(uint8_t(), narrow);
  else if (bytes == 2)
    loadAs(uint16_t(), narrow);
  else if (bytes == 8)
    loadAs(uint64_t(), narrow);
  else if (isFloat())
    loadAs(float(), toWord);
  else
    loadAs(uint32_t(), narrow);
}

void NumberType::store(Word word, void *data, int64_t offset) const {
  auto storeAs = [&](auto element) {
    std::memcpy(static_cast<char *>(data) + offset * sizeof(element), &element,
                sizeof(element));
  };
  uint64_t bits = toUnsigned(word);
  if (isFloat() && width < 64) {
    APFloat real(toReal(word));
    bool inexact = false;
    real.convert(*semantics, APFloat::rmNearestTiesToEven, &inexact);
    bits = real.bitcastToAPInt().getZExtValue();
  }
  if (bytes == 1)
    storeAs(uint8_t(bits));
  else if (bytes == 2)
    storeAs(uint16_t(bits));
  else if (bytes == 4)
    storeAs(uint32_t(bits));
  else
    storeAs(bits);
}
