// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// The geometry that follows from a wgmma schedule: tiles, stages and limits.

#ifndef CONVND_LIB_CODEGEN_GPU_HOPPER_PLAN_H
#define CONVND_LIB_CODEGEN_GPU_HOPPER_PLAN_H

#include "../SharedTile.h"
#include "ConvNd/Codegen/Common/Follower.h"
#include "Loaders/Box.h"
#include "Loaders/InputTiling.h"

#include <map>

namespace mlir::convnd::gpugen {

using tile::kWarpgroupThreads;

/// One wgmma multiplies a block of 64 rows, in groups of 8, by 32 bytes of
/// channels.
constexpr int64_t kBlockRows = 64, kGroupRows = 8;
constexpr int64_t kSliceBytes = 32;
/// A transposed filter comes in pieces of 64 columns, of 16 bits each.
constexpr int64_t kTransposedRowBytes = 128;
/// Swizzle patterns repeat within this many bytes.
constexpr int64_t kSwizzleSpan = 1024;
/// The most blocks that the epilogue stages together.
constexpr int64_t kMostStagedBlocks = 4;
/// The epilogue passes this much of each row through shared memory at a time.
constexpr int64_t kChunkBytes = 128;

/// The most f8 terms that the tensor cores sum on their own.
constexpr int64_t kChainTerms = 256;

/// How the producer's threads fill a stage. A slot is what one of them moves:
/// some channels of `width` neighbouring pixels.
struct GatherPlan {
  int64_t getTeamThreads() const { return kWarpgroupThreads / teams; }

  int64_t width = 1, channels = 0;
  /// The input's channels, over all groups.
  int64_t allChannels = 0;
  /// A stage's slots, and those along a box's last axis.
  int64_t slots = 0, slotsInLine = 0;
  /// How many pixels before a box its first slot starts, to be aligned.
  int64_t shift = 0;
  /// Teams take turns at the stages. A thread has `batch` slots in flight.
  int64_t teams = 1, batch = 0;
};

/// What multiplies a stage.
enum class TensorCore { Wgmma, MmaSync, Tcgen05 };

class HandoverTiling;

struct WgmmaPlan {
  int64_t getRows() const { return kBlockRows * consumers * blocks; }
  int64_t getSlidingTaps() const { return input->numSlidingTaps; }
  /// The terms that one wgmma sums.
  int64_t getSliceTerms() const { return kSliceBytes / elementBytes; }
  /// Whether threads load the input, and TMA only the filter.
  bool gathers() const { return schedule.folding.gatherInput; }
  int64_t getPrologueThreads() const {
    return schedule.producers * kWarpgroupThreads - kWarpLanes;
  }
  /// Whether its steps take stages. A follower with a resident filter's do not.
  bool usesRing() const { return gathers() || loadedBytes > 0; }
  int64_t getColumns() const { return schedule.g * schedule.k; }
  /// The tiles that differ in their filter. Those so many apart share one.
  int64_t getNumFilterTiles() const { return columnTiles * groupTiles; }
  /// The tiles that a block takes at one turn. They have the same rows.
  int64_t getTilesInTurn() const { return isPaired ? getNumFilterTiles() : 1; }
  /// Whether the sum runs through all the taps of a chunk before the next
  /// chunk.
  bool takesTapsFirst() const;
  /// The input's stages: `[stage, matrix, row, column]`.
  tile::SharedType getInputType(Type element) const;
  /// The filter's: `[stage, sliding tap, group or piece, row, column]`. If it
  /// is resident, the first two are the tap and the chunk of channels.
  tile::SharedType getFilterType(Type element) const;
  /// The chains of one accumulator in a stage.
  int64_t getNumChains() const {
    return llvm::divideCeilSigned(getSlidingTaps() * slices * kSliceBytes,
                                  kChainTerms);
  }

  /// The columns of tensor memory that a block takes.
  int64_t getTensorColumns() const {
    return int64_t(llvm::PowerOf2Ceil(
        std::max<int64_t>(consumers * blocks * schedule.g * schedule.k, 32)));
  }

  WgmmaSchedule schedule;
  TensorCore core;
  int64_t consumers, blocks, elementBytes;
  /// Whether short chains of wgmmas are added to the sums by plain additions,
  /// as the f8 instruction keeps too few bits.
  bool promotes;
  std::shared_ptr<const InputTiling> input;
  /// Has no slots unless the input is gathered.
  GatherPlan gather;
  /// Whether the filter's rows in shared memory are terms of the reduction,
  /// each with 64 of the tile's columns.
  bool transposesFilter;
  /// The terms of the reduction in one stage, for each tap that slides.
  int64_t depth;
  /// Steps over the channels, and wgmmas over one step's channels.
  int64_t chunks, slices;
  int64_t columnTiles, groupTiles;

  /// The bytes that a stage holds of a tile's row, and of one group's column.
  /// Unless the operand is transposed, that is also its swizzle.
  int64_t inputRowBytes, filterRowBytes;
  /// One matrix of the input, and the filter of one tap.
  int64_t matrixBytes, filterTileBytes;
  /// A stage holds the input, then the filter unless that is resident.
  int64_t inputBytes, stageBytes, stages;
  /// What TMA writes to a stage, and how much of that is input.
  int64_t loadedBytes, loadedInputBytes;
  bool hasPrologue;
  int64_t residentBytes, stagingBytes;
  /// Shared memory holds the ring, then these, then the barriers.
  int64_t residentOffset, stagingOffset, sharedBytes;
  /// Whether that leaves a gather less of the first-level cache than it wants.
  bool isCacheSmall;
  /// The registers of a consumer thread, if it takes them from the producer.
  std::optional<int64_t> consumerRegisters;
  int64_t producerRegisters;
  /// Those that a consumer thread does not need while it multiplies.
  int64_t spareRegisters;

  /// Whether this is the plan of either op of a pair.
  bool isPaired;
  /// A leader's output in shared memory.
  std::shared_ptr<HandoverTiling> handover;
  /// The plan of a GEMM that follows. It has the same ring and staging.
  std::shared_ptr<WgmmaPlan> next;
};

/// Makes plans for one folding of a problem. They point into the planner.
class Planner {
public:
  Planner(const Problem &problem, const Folding &folding,
          const GPUTarget &target);

  llvm::Expected<WgmmaPlan> plan(const WgmmaSchedule &schedule);

  /// The counts that `WgmmaSchedule::taps` can have.
  SmallVector<int64_t> getTapCounts() const;
  /// How many of so many sliding taps each axis has, if they form a box.
  std::optional<PerAxis> spreadTaps(int64_t taps) const;
  /// The best box for so many blocks and sliding taps, if there is any.
  const std::optional<Box> &chooseBox(int64_t consumers, int64_t blocks,
                                      int64_t taps);

  /// The most and the least low padding that a phase has along each axis.
  SmallVector<int64_t> maxPadding, minPadding;
  const GPUTarget &target;
  FoldedProblem folded;
  Workload sizes;
  /// The axes that share the batch's dimension of a tensor map.
  unsigned numOuterAxes;
  /// Whether a tile's rows can be consecutive pixels.
  bool canUseIm2col;
  /// Whether the output is contiguous along pixels rather than channels.
  bool storesRows;
  /// Whether the combiners give each image totals of its own.
  bool combinesByImage;
  /// The axes of a follower that reads windows, which makes tiles overlap.
  ArrayRef<Axis> window;
  /// For a GEMM that follows.
  std::unique_ptr<Planner> next;

private:
  llvm::Error checkTile(const WgmmaSchedule &schedule) const;
  bool fitsIm2col() const;
  llvm::Error planStage(WgmmaPlan &plan) const;
  llvm::Error checkLeader(const WgmmaSchedule &schedule) const;
  llvm::Error planPair(WgmmaPlan &plan) const;
  std::optional<Box> makeBox(ArrayRef<int64_t> blocks, unsigned second,
                             const PerAxis &taps) const;

  bool gathers;
  /// Whether every phase has as many taps along each axis.
  SmallVector<bool> hasFixedTaps;
  std::map<std::array<int64_t, 3>, std::optional<Box>> boxes;
};

} // namespace mlir::convnd::gpugen

#endif // CONVND_LIB_CODEGEN_GPU_HOPPER_PLAN_H
