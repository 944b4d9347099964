// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Takes a consumer's sums from the tensor cores' layout to the output's.

#ifndef CONVND_LIB_CODEGEN_GPU_HOPPER_EPILOGUE_H
#define CONVND_LIB_CODEGEN_GPU_HOPPER_EPILOGUE_H

#include "Combine.h"
#include "EpilogueCut.h"

namespace mlir::convnd::gpugen {

/// Sums pass through shared memory in chunks, so that each thread can store
/// vectors along whichever role the output keeps contiguous.
class Epilogue {
public:
  /// `thread` counts within the warpgroup.
  Epilogue(Emitter &emitter, const WgmmaPlan &plan, const OutputMap &map,
           Idx consumer, Idx thread);

  /// Roughly the registers that storing a chunk takes, beyond those of the sums
  /// that it frees.
  static int64_t countWorkingRegisters(const Problem &problem);

  /// Starts to load the extras that spare registers can hold, so that they
  /// arrive while the tile is multiplied.
  void prefetch();

  /// Takes each block's sums, as Mma::getSums gives them.
  void store(ArrayRef<Values> sums);

private:
  /// One vector that a thread stores.
  struct Item {
    OutputRun run;
    /// Its place in the chunk.
    Idx row, column;
    /// The late extras that are loaded so far, and null for the others.
    Values extras;
  };
  /// Some columns of some blocks. In shared memory they form lines `pitch`
  /// bytes apart: columns if the output runs along rows, else rows.
  struct Chunk {
    int64_t firstBlock, blocks, firstColumn, columns, pitch;
    /// Once it is loaded: the early extras of each 8 columns, and the items if
    /// they are one batch.
    SmallVector<Values, 0> strips = {};
    SmallVector<Item, 0> items = {};
  };

  tile::SharedType getStagingType(const Chunk &chunk) const;
  Item getItem(const Chunk &chunk, Idx first) const;
  SmallVector<Item, 0> getBatch(const Chunk &chunk, Idx first) const;
  bool isByColumn(const View &extra) const;
  void loadByColumn(const Chunk &chunk, MutableArrayRef<Item> items) const;
  Values loadColumnPairs(int64_t strip) const;
  void loadStrips(Chunk &chunk) const;
  int64_t countItems(const Chunk &chunk) const;
  int64_t countRegisters(const Chunk &chunk) const;
  void loadNextChunk();
  Values runEarlyPart(const Chunk &chunk, ValueRange sums) const;
  void stage(const SharedTile &staging, const Chunk &chunk,
             ArrayRef<Values> sums) const;
  void storeBatch(const SharedTile &staging, ArrayRef<Item> items,
                  Combine *combine = nullptr) const;
  void synchronize() const;

  Emitter &emitter;
  const WgmmaPlan &plan;
  OutputMap map;
  EpilogueCut cut;
  Idx consumer, thread;
  /// An element in shared memory. A value of 8 bits takes 16 there.
  Type stagedType;
  int64_t stagedBytes;
  SmallVector<Chunk, 0> chunks;
  size_t numLoaded = 0;
  int64_t spareRegisters;
};

} // namespace mlir::convnd::gpugen

#endif // CONVND_LIB_CODEGEN_GPU_HOPPER_EPILOGUE_H
