// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Element types that C++ lacks. Each converts to its value.

#ifndef CONVND_LIB_SIMULATOR_FORMATS_H
#define CONVND_LIB_SIMULATOR_FORMATS_H

#include <cmath>
#include <cstdint>
#include <cstring>

namespace mlir::convnd::simulator {

struct Half {
  operator float() const {
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    float size = exponent ? std::ldexp(float(1024 + fraction), exponent - 25)
                          : std::ldexp(float(fraction), -24);
    if (exponent == 31)
      size = fraction ? NAN : INFINITY;
    return bits >> 15 ? -size : size;
  }
  uint16_t bits;
};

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
