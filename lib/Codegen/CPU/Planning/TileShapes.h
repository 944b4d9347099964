// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// How a block lies in AMX's tile registers.

#ifndef CONVND_LIB_CODEGEN_CPU_PLANNING_TILESHAPES_H
#define CONVND_LIB_CODEGEN_CPU_PLANNING_TILESHAPES_H

#include "Plan.h"

namespace mlir::convnd::cpu {

/// The sums are a grid of registers. Each row of the grid has another register
/// for the input, and each column one for the filter.
struct TileShapes {
  /// The limits of the first palette.
  static constexpr int64_t kRegisters = 8, kRows = 16, kRowBytes = 64;

  static llvm::Error check(const Plan &plan);
  /// The blocks that may pay.
  static SmallVector<Schedule, 0> listBlocks(const Geometry &geometry,
                                             const CPUTarget &target);

  explicit TileShapes(const Plan &plan);

  int64_t getSums(int64_t row, int64_t column) const {
    return row * gridColumns + column;
  }
  int64_t getInput(int64_t row) const { return gridRows * gridColumns + row; }
  int64_t getFilter(int64_t column) const {
    return getInput(gridRows) + column;
  }
  /// One trip through the micro-kernel's body, by Intel's throughputs.
  double getCycles() const;

  int64_t gridRows, gridColumns;
  /// The outputs in a register, and the 32-bit words of channels that it sums.
  int64_t rows, words;
};

} // namespace mlir::convnd::cpu

#endif // CONVND_LIB_CODEGEN_CPU_PLANNING_TILESHAPES_H
