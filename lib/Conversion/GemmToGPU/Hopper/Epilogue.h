// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Takes a consumer's sums from the tensor cores' layout to the output's.

#ifndef CONVND_LIB_CONVERSION_GEMMTOGPU_HOPPER_EPILOGUE_H
#define CONVND_LIB_CONVERSION_GEMMTOGPU_HOPPER_EPILOGUE_H

#include "OutputMap.h"
#include "Ring.h"

namespace mlir::convnd::gpugen {

/// Sums pass through shared memory in chunks, so that each thread can store
/// vectors along whichever role the output keeps contiguous.
class Epilogue {
public:
  /// `thread` counts within the warpgroup.
  Epilogue(Emitter &emitter, const Planner &planner, const Plan &plan,
           const SharedMemory &shared, const Tiles &tiles, const Tile &tile,
           Idx consumer, Idx thread);

  /// Takes each block's sums, as Mma::getSums gives them.
  void store(ArrayRef<Values> sums) const;

private:
  /// Some columns of some blocks. In shared memory they form lines `pitch`
  /// bytes apart: columns if the output runs along rows, else rows.
  struct Chunk {
    int64_t firstBlock, blocks, firstColumn, columns, pitch;
  };
  /// One vector that a thread stores.
  struct Item {
    OutputRun run;
    Idx offset;
    Values extras;
  };

  Idx getOffset(const Chunk &chunk, Idx row, Idx column) const;
  Item getItem(const Chunk &chunk, int64_t first) const;
  Values loadColumnPairs(Idx column) const;
  void stageResults(const Chunk &chunk, int64_t block, ValueRange sums) const;
  void stageSums(const Chunk &chunk, int64_t block, ValueRange sums) const;
  void storeChunk(const Chunk &chunk, ArrayRef<Values> sums) const;
  void synchronize() const;

  Emitter &emitter;
  const Plan &plan;
  const SharedMemory &shared;
  OutputMap map;
  const Problem &problem;
  Idx consumer, thread;
  /// Whether the epilogue runs before staging, which then moves half the bytes.
  bool finishesEarly;
  Type stagedType;
  int64_t stagedBytes;
};

} // namespace mlir::convnd::gpugen

#endif // CONVND_LIB_CONVERSION_GEMMTOGPU_HOPPER_EPILOGUE_H
