// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// The fragment layouts of the vendors' matrix instructions.

#include "ConvNd/Dialect/Tile/FragmentLayout.h"
#include "ConvNd/Dialect/Tile/TileOps.h"

using namespace mlir;
using namespace mlir::convnd::tile;

using Mode = FragmentLayout::Mode;
using MaybeLayout = std::optional<FragmentLayout>;

static constexpr Mode down(int64_t extent, int64_t rows) {
  return {extent, {rows, 0}};
}
static constexpr Mode across(int64_t extent, int64_t columns) {
  return {extent, {0, columns}};
}
/// So many threads hold the same elements.
static constexpr Mode copies(int64_t extent) { return {extent, {}}; }

/// Each lane has 4 x 4 sums. The two lowest bits of its number go to different
/// factors, since NVIDIA serves such pairs of lanes with one 16-byte read.
static MaybeLayout getFMA(Operand operand, Point shape) {
  if (operand == Operand::Left && shape == Point{32, 1})
    return {{{down(2, 4), copies(4), down(4, 8)}, {down(4, 1)}}};
  if (operand == Operand::Right && shape == Point{16, 1})
    return {{{copies(2), down(4, 4)}, {down(4, 1)}}};
  if (operand == Operand::Sums && shape == Point{32, 16})
    return {
        {{down(2, 4), across(4, 4), down(4, 8)}, {across(4, 1), down(4, 1)}}};
  return std::nullopt;
}

/// Two of NVIDIA's m16n8 instructions side by side.
static MaybeLayout getMmaSync(Operand operand, Point shape, int64_t bytes) {
  if (operand == Operand::Sums) {
    if (!(shape == Point{16, 16}))
      return std::nullopt;
    return {
        {{across(4, 2), down(8, 1)}, {across(2, 1), down(2, 8), across(2, 8)}}};
  }
  int64_t packed = 4 / bytes;
  if (!(shape == Point{16, 8 * packed}))
    return std::nullopt;
  FragmentLayout layout{{across(4, packed), down(8, 1)},
                        {across(packed, 1), down(2, 8), across(2, 4 * packed)}};
  if (operand == Operand::Right)
    std::swap(layout.elements[1], layout.elements[2]);
  return layout;
}

/// Each warp has 16 rows. The factors stay in shared memory.
static MaybeLayout getWgmma(Operand operand, Point shape) {
  if (operand != Operand::Sums || shape.row != 64 || shape.column % 8 ||
      shape.column > 256)
    return std::nullopt;
  return {{{across(4, 2), down(8, 1), down(4, 16)},
           {across(2, 1), down(2, 8), across(shape.column / 8, 8)}}};
}

/// Each quarter of the wave holds a quarter of the terms.
static MaybeLayout getMFMA(Operand operand, Point shape, int64_t bytes) {
  if (operand == Operand::Sums) {
    if (!(shape == Point{16, 16}))
      return std::nullopt;
    if (bytes == 8)
      return {{{across(16, 1), down(4, 1)}, {down(4, 4)}}};
    return {{{across(16, 1), down(4, 4)}, {down(4, 1)}}};
  }
  if (shape.row != 16 || shape.column % 4)
    return std::nullopt;
  int64_t run = shape.column / 4;
  return {{{down(16, 1), across(4, run)}, {across(run, 1)}}};
}

/// Both halves of the wave hold all of each factor.
static FragmentLayout getWMMA(Operand operand) {
  if (operand == Operand::Sums)
    return {{across(16, 1), down(2, 1)}, {down(8, 2)}};
  return {{down(16, 1)}, {across(16, 1)}};
}

/// From RDNA 4 on, each half of the wave holds half of the terms or rows.
static FragmentLayout getWMMA12(Operand operand) {
  if (operand == Operand::Sums)
    return {{across(16, 1), down(2, 8)}, {down(8, 1)}};
  return {{down(16, 1), across(2, 8)}, {across(8, 1)}};
}

MaybeLayout FragmentLayout::get(Instruction instruction, Operand operand,
                                Point shape, int64_t elementBytes) {
  bool is16x16 = shape == Point{16, 16};
  switch (instruction) {
  case Instruction::FMA:
    return getFMA(operand, shape);
  case Instruction::MmaSync:
    return getMmaSync(operand, shape, elementBytes);
  case Instruction::Wgmma:
    return getWgmma(operand, shape);
  case Instruction::MFMA:
    return getMFMA(operand, shape, elementBytes);
  case Instruction::WMMA:
    return is16x16 ? MaybeLayout(getWMMA(operand)) : std::nullopt;
  case Instruction::WMMA12:
    return is16x16 ? MaybeLayout(getWMMA12(operand)) : std::nullopt;
  case Instruction::Cooperative:
    return is16x16 ? MaybeLayout(FragmentLayout()) : std::nullopt;
  }
  llvm_unreachable("unknown instruction");
}

int64_t convnd::tile::getNumThreads(Instruction instruction) {
  if (instruction == Instruction::Wgmma)
    return kWarpgroupThreads;
  return instruction == Instruction::MFMA ? 64 : 32;
}

SmallVector<Point> FragmentLayout::getElements() const {
  SmallVector<Point> points(1);
  for (const auto &[extent, step] : elements)
    for (size_t i = 0, count = points.size() * (extent - 1); i < count; ++i)
      points.push_back(
          {points[i].row + step.row, points[i].column + step.column});
  return points;
}

int64_t FragmentLayout::getRunLength(Point step) const {
  for (const Mode &mode : elements)
    if (mode.step == step)
      return mode.extent;
  return 1;
}

llvm::hash_code convnd::tile::hash_value(const FragmentLayout &layout) {
  llvm::hash_code hash = layout.threads.size();
  for (Mode mode : llvm::concat<const Mode>(layout.threads, layout.elements))
    hash =
        llvm::hash_combine(hash, mode.extent, mode.step.row, mode.step.column);
  return hash;
}
