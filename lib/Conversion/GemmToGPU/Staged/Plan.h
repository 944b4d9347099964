// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// What follows from a staged schedule: orders, directions and tile layouts.

#ifndef CONVND_LIB_CONVERSION_GEMMTOGPU_STAGED_PLAN_H
#define CONVND_LIB_CONVERSION_GEMMTOGPU_STAGED_PLAN_H

#include "Instruction.h"
#include "Space.h"
#include "Staged.h"

namespace mlir::convnd::gpugen::staged {

/// An operand's tile: pixels or output channels as rows, terms as columns.
struct TilePlan {
  int64_t getElementBytes() const { return type.getIntOrFloatBitWidth() / 8; }
  int64_t getStageSize() const {
    return pitch * (storesAlongDepth ? rows : depth);
  }

  bool isInput;
  int64_t rows, depth, warps;
  /// The direction in which global memory is contiguous, and shared memory.
  bool readsAlongDepth = true, storesAlongDepth = true;
  /// In shared memory: the type, and the elements from one line to the next.
  Type type = {};
  int64_t pitch = 0;
};

struct Plan {
  Plan(const StagedSchedule &schedule, const Problem &problem,
       const GPUTarget &target);

  /// Names the limit that the schedule breaks, if any.
  llvm::Error check() const;

  const TilePlan &getLeft() const { return swaps ? filter : input; }
  const TilePlan &getRight() const { return swaps ? input : filter; }

  int64_t getThreads() const {
    return input.warps * filter.warps * instruction.lanes;
  }
  int64_t getSharedBytes() const;
  /// The 32-bit registers that one thread's sums take.
  int64_t getSumRegisters() const;
  /// How many blocks a multiprocessor holds at once.
  int64_t getResidentBlocks() const;

  /// How many elements of an operand of a dense problem one access reads.
  int64_t getReadWidth(const TilePlan &tile, const Problem &dense) const;
  /// Whether such accesses go to shared memory without passing a register.
  bool copiesAsync(const TilePlan &tile, const Problem &dense) const;

  /// The roles of the packed filter and their extents, outermost first.
  SmallVector<std::pair<Role, Idx>> getPackedDims(const Problem &problem) const;

  Space getRows(const TilePlan &tile, const Problem &dense) const {
    return tile.isInput ? Space::ofOutputs(dense, pixelRoles)
                        : Space::ofOutputs(dense, Role::k());
  }

  StagedSchedule schedule;
  const GPUTarget &target;
  Instruction instruction;
  int64_t sumWords;
  /// Outermost first.
  SmallVector<Role> pixelRoles, termRoles;
  TilePlan input, filter;
  /// Whether the filter is the instruction's left operand, which puts a lane's
  /// neighbouring sums next to each other in the output.
  bool swaps = false;

private:
  void chooseOrders(const Problem &problem);
  void layOut(TilePlan &tile, const Problem &dense);
};

} // namespace mlir::convnd::gpugen::staged

#endif // CONVND_LIB_CONVERSION_GEMMTOGPU_STAGED_PLAN_H
