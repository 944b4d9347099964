// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Takes a consumer's sums from the tensor cores' layout to the output's.

#ifndef CONVND_LIB_CONVERSION_GEMMTOGPU_HOPPER_EPILOGUE_H
#define CONVND_LIB_CONVERSION_GEMMTOGPU_HOPPER_EPILOGUE_H

#include "../Access.h"
#include "Ring.h"
#include "Tiles.h"

namespace mlir::convnd::gpugen {

/// A block's sums pass through shared memory in chunks of columns, so that each
/// thread can store vectors along whichever role the output keeps contiguous.
class Epilogue {
public:
  /// `thread` counts within the warpgroup.
  Epilogue(Emitter &emitter, const Plan &plan, const SharedMemory &shared,
           const Tiles &tiles, const Tile &tile, Idx consumer, Idx thread);

  /// `sums` are as Mma::getSums gives them.
  void store(int64_t block, ValueRange sums) const;

private:
  /// Some columns of a block, as they lie in shared memory.
  struct Chunk {
    int64_t first, columns, pitch;
  };

  void mergeRowRoles();
  void chooseVectors();
  void placeRow(OutputRun &run, Idx row) const;
  void placeColumn(OutputRun &run, Idx column) const;
  Idx getOffset(const Chunk &chunk, Idx row, Idx column) const;
  void stageResults(const Chunk &chunk, ValueRange sums) const;
  void stageSums(const Chunk &chunk, ValueRange sums) const;
  void storeChunk(int64_t block, const Chunk &chunk, ValueRange sums) const;
  void synchronize() const;

  Emitter &emitter;
  const Plan &plan;
  const SharedMemory &shared;
  const Tile &tile;
  Problem problem;
  Idx consumer, thread;
  /// The roles that a tile's rows run over, outermost first, and their extents.
  SmallVector<Role> rowRoles;
  SmallVector<Idx> rowExtents;
  /// Whether the output is contiguous along the rows rather than the columns.
  bool isTransposed = false;
  /// Whether the epilogue runs before staging, which then moves half the bytes.
  bool finishesEarly = false;
  Type stagedType;
  int64_t width = 1;
};

} // namespace mlir::convnd::gpugen

#endif // CONVND_LIB_CONVERSION_GEMMTOGPU_HOPPER_EPILOGUE_H
