// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Element types that C++ lacks. Each converts to its value.

#ifndef CONVND_LIB_SIMULATOR_FORMATS_H
#define CONVND_LIB_SIMULATOR_FORMATS_H

#include <cmath>
#include <cstdint>
#include <cstring>

namespace mlir::convnd::simulator {

/// A float of `Bits`. Without infinities, only the very last code is NaN.
template <typename Bits, int Fraction, bool HasInfinity = true>
struct SmallFloat {
  static constexpr int kSign = 1 << (8 * sizeof(Bits) - 1),
                       kOne = 1 << Fraction;
  static constexpr int kLargest = kSign - 1 - (HasInfinity ? kOne : 1);

  operator float() const {
    constexpr int least = 2 - (kSign >> (Fraction + 1)) - Fraction;
    int code = bits % kSign, exponent = code / kOne;
    float size =
        exponent ? std::ldexp(float(kOne + code % kOne), least + exponent - 1)
                 : std::ldexp(float(code), least);
    if (code > kLargest)
      size = HasInfinity && code == kLargest + 1 ? INFINITY : NAN;
    return bits & kSign ? -size : size;
  }

  /// The nearest finite value, or NaN. A tie goes to the even code.
  static SmallFloat saturate(float value) {
    int code = 0;
    for (; code < kLargest; ++code) {
      float middle = (SmallFloat{Bits(code)} + SmallFloat{Bits(code + 1)}) / 2;
      if (std::abs(value) < middle ||
          (std::abs(value) == middle && code % 2 == 0))
        break;
    }
    return {Bits(std::isnan(value) ? kSign - 1
                                   : code + std::signbit(value) * kSign)};
  }

  Bits bits;
};
using Half = SmallFloat<uint16_t, 10>;
using E4M3 = SmallFloat<uint8_t, 3, false>;
using E5M2 = SmallFloat<uint8_t, 2>;

/// The leading bits of an f32.
template <typename Bits, uint32_t Mask>
struct ShortFloat {
  operator float() const {
    uint32_t word = uint32_t(bits) << (32 - 8 * sizeof(Bits)) & Mask;
    float value = 0;
    std::memcpy(&value, &word, sizeof(value));
    return value;
  }
  Bits bits;
};
using BFloat = ShortFloat<uint16_t, 0xFFFF0000>;
using TensorFloat = ShortFloat<uint32_t, 0xFFFFE000>;

/// Integer sums are unsigned, so that they wrap.
using Word = uint32_t;

} // namespace mlir::convnd::simulator

#endif // CONVND_LIB_SIMULATOR_FORMATS_H
