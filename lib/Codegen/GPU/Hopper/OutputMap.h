// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Where a tile's rows and columns belong in the output.

#ifndef CONVND_LIB_CODEGEN_GPU_HOPPER_OUTPUTMAP_H
#define CONVND_LIB_CODEGEN_GPU_HOPPER_OUTPUTMAP_H

#include "../Access.h"
#include "Tiles.h"

namespace mlir::convnd::gpugen {

class OutputMap {
public:
  OutputMap(const Planner &planner, const WgmmaPlan &plan, const Tiles &tiles,
            const Tile &tile, const Problem &target);

  /// The vector that starts at a row and a column. The one of them that it runs
  /// along must be a multiple of `width`.
  OutputRun locate(Idx row, Idx column) const;

  /// `count` columns, for extras that do not depend on the row.
  OutputRun locateColumns(Idx column, int64_t count) const;
  /// The same for one column: a thread's `own` plus a constant.
  OutputRun locateColumn(Idx own, int64_t offset) const;
  /// Sets the channels of `run` to those of a column, and returns its digits.
  ByRole placeColumn(OutputRun &run, Idx column) const;
  bool dependsOnRow(const View &view) const;

  /// Whether vectors of rows are narrow and start anywhere in a sector, on
  /// lines long enough that it pays to realign them.
  bool isMisaligned() const;

  const Tiles &tiles;
  const Tile &tile;
  /// The target, with the axes that it stores as one merged.
  Problem problem;
  /// Whether vectors run along rows, else along columns.
  bool alongRows;
  /// The role that vectors run along, and their length.
  Role role = Role::k();
  int64_t width = 1;

private:
  void mergeRowRoles();
  void chooseVectors();

  const Unfolding &unfolding;
  const WgmmaPlan &plan;
  SmallVector<Role> rowRoles;
  SmallVector<Idx> rowExtents;
};

} // namespace mlir::convnd::gpugen

#endif // CONVND_LIB_CODEGEN_GPU_HOPPER_OUTPUTMAP_H
