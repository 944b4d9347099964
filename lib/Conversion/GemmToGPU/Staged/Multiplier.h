// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// A warp's part in multiplying two tiles in shared memory.

#ifndef CONVND_LIB_CONVERSION_GEMMTOGPU_STAGED_MULTIPLIER_H
#define CONVND_LIB_CONVERSION_GEMMTOGPU_STAGED_MULTIPLIER_H

#include "SharedTile.h"

namespace mlir::convnd::gpugen::staged {

/// The sums that one thread holds of a block's tile. Rows are those of the left
/// operand, and columns are the rows of the right one.
struct ThreadSums {
  PointOf<Idx> origin;
  /// Scalars, by their distance from the origin.
  SmallVector<std::pair<Point, Value>> sums;
  /// Sums come in aligned runs of so many rows, and of so many columns.
  Point runs;
};

/// Covers a warp's share of the tile with instructions. As it is, it reads each
/// lane's elements where the fragment layouts say, and multiplies scalars; a
/// matrix unit overrides what it does differently.
class Multiplier {
public:
  struct Context {
    Emitter &emitter;
    const Instruction &instruction;
    const SharedTile &left, &right;
    Type sumType;
    Idx thread;
  };

  static std::unique_ptr<Multiplier> create(const Context &context);
  explicit Multiplier(const Context &context);
  virtual ~Multiplier() = default;

  /// The accumulators are opaque to all but `multiply` and `getSums`.
  Values getZeros() const;
  Values multiply(Idx stage, ValueRange accumulators) const;
  virtual ThreadSums getSums(ValueRange accumulators) const;

protected:
  /// The accumulators of one instruction.
  virtual Values getZeroFragment() const;
  /// Reads the operand of one instruction, whose corner is at `start + shift`.
  virtual Values read(const SharedTile &tile, const FragmentLayout &layout,
                      Idx start, int64_t shift) const;
  virtual Values issue(ValueRange left, ValueRange right, Values sums) const;

  Emitter &emitter;
  const Instruction &instruction;
  const SharedTile &leftTile, &rightTile;
  Type sumType;
  Idx lane;
  /// The warp's first sum, and its number of instructions each way. Their
  /// accumulators are in row-major order.
  PointOf<Idx> corner;
  Point count;
};

std::unique_ptr<Multiplier>
createCooperative(const Multiplier::Context &context);
std::unique_ptr<Multiplier> createMmaSync(const Multiplier::Context &context);
std::unique_ptr<Multiplier>
createMatrixCore(const Multiplier::Context &context);

} // namespace mlir::convnd::gpugen::staged

#endif // CONVND_LIB_CONVERSION_GEMMTOGPU_STAGED_MULTIPLIER_H
