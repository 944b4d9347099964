// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Shared memory as TMA writes it, and as wgmma and tcgen05.mma read it.

#ifndef CONVND_LIB_SIMULATOR_SHAREDMATRIX_H
#define CONVND_LIB_SIMULATOR_SHAREDMATRIX_H

#include "Hazards.h"
#include "Intrinsic.h"

namespace mlir::convnd::simulator {

/// Exchanges the 16-byte units of each `span` by bits 7 and up of the address.
inline int64_t swizzle(int64_t address, int64_t span) {
  return span ? address ^ (address >> 7 & (span / 16 - 1)) << 4 : address;
}

/// A matrix in shared memory, as a descriptor gives it.
struct SharedMatrix {
  /// The terms of `rows` rows from `first` on, a row after the other.
  template <typename Sum, typename T>
  std::vector<Sum> read(int64_t first, int64_t rows) const {
    constexpr int64_t bytes = sizeof(T), depth = 32 / bytes;
    auto getField = [&](int bit) {
      return int64_t(descriptor >> bit & 0x3FFF) * 16;
    };
    int64_t start = getField(0), leading = getField(16), stride = getField(32);
    int64_t span = 256 >> (descriptor >> 62);
    if (span == 256)
      fault("a matrix is simulated only with a swizzle");
    std::vector<Sum> values;
    values.reserve(rows * depth);
    for (int64_t row = first; row < first + rows; ++row) {
      for (int64_t k = 0; k < depth; ++k) {
        int64_t offset = row / 8 * stride + row % 8 * span + k * bytes;
        if (isTransposed)
          offset = k / 8 * stride + k % 8 * span +
                   row * bytes / span * leading + row * bytes % span;
        int64_t address = swizzle(start + offset, span);
        if (address % 16 == 0)
          lane->hazards->readOperand(lane->thread, address);
        T element;
        std::memcpy(&element, lane->shared + address, bytes);
        values.push_back(Sum(element));
      }
    }
    return values;
  }

  const Lane *lane;
  uint64_t descriptor;
  bool isTransposed;
};

} // namespace mlir::convnd::simulator

#endif // CONVND_LIB_SIMULATOR_SHAREDMATRIX_H
