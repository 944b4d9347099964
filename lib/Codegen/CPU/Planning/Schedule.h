// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// The choices that shape a CPU kernel, and their spelling as an attribute.

#ifndef CONVND_LIB_CODEGEN_CPU_PLANNING_SCHEDULE_H
#define CONVND_LIB_CODEGEN_CPU_PLANNING_SCHEDULE_H

#include "Geometry.h"

#include "ConvNd/Dialect/ConvNd/IR/Attributes.h"
#include "llvm/Support/Error.h"

namespace mlir::convnd::cpu {

/// When the filter is put in the order that the micro-kernel reads it.
enum class Packing : uint8_t {
  /// It is read in place.
  Never,
  /// By a kernel of its own, which for constant weights runs once.
  Ahead,
  /// A slab at a time, into per-thread scratch, just before its use.
  InTask,
};

struct Schedule {
  /// The dimension that vector lanes run along: k, g or an output dimension.
  Dim lanes = kChannelDim;
  /// What the micro-kernel keeps in registers, or for taps, unrolls.
  PerDim block;
  /// What one task computes, or for taps, sums in one pass.
  PerDim tile;
  /// Copy each input tile to per-thread scratch rather than read it in place.
  bool stage = false;
  Packing pack = Packing::Never;
  /// Within a tile, visit all channels of one block of outputs before the next.
  bool channelsInner = false;
  /// While computing, fetch the next tile's input and this tile's result.
  bool prefetch = false;
  /// The products that one lane sums in one instruction: 1, 2 or 4.
  int64_t dot = 1;
  /// How many tasks share a tile's passes. A second kernel adds their sums.
  int64_t split = 1;
  /// The block's sums are in AMX's tile registers.
  bool amx = false;
  /// The block's outputs are summed in pairs, by Arm's matrix instructions.
  bool i8mm = false;
  /// Each block of outputs is computed by Winograd's algorithm.
  bool winograd = false;
};

/// The family of the schedules that use Winograd's algorithm.
constexpr StringLiteral kWinograd = "winograd";

/// A parameter that the user left to the cost model.
constexpr int64_t kUnset = -1;

/// A schedule as the user wrote it. A list with no size given is empty;
/// otherwise a block left out is 1, and a tile left out is 0.
struct ScheduleRequest {
  std::optional<Dim> lanes;
  bool winograd = false;
  PerDim block, tile;
  int64_t stage = kUnset, pack = kUnset, channelsInner = kUnset,
          prefetch = kUnset, dot = kUnset, split = kUnset, amx = kUnset,
          i8mm = kUnset;

  /// Whether `schedule` makes the choices of this request, sizes and prefetch
  /// aside.
  bool allows(const Schedule &schedule) const;
};

ScheduleAttr toAttribute(const Schedule &schedule, const Geometry &geometry,
                         MLIRContext *context);

/// The parameter that gives the rows of a pair's bands along an axis of the
/// nest.
std::string getBandName(unsigned axis);

/// Whether `attribute` gives any size of the tile.
bool hasTile(ScheduleAttr attribute);

llvm::Expected<ScheduleRequest> parseRequest(ScheduleAttr attribute,
                                             const Geometry &geometry);

} // namespace mlir::convnd::cpu

#endif // CONVND_LIB_CODEGEN_CPU_PLANNING_SCHEDULE_H
