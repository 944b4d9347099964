// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// What all GPU schedules share: their text, their ranking and their costs.

#ifndef CONVND_LIB_CODEGEN_GPU_SCHEDULE_H
#define CONVND_LIB_CODEGEN_GPU_SCHEDULE_H

#include "ConvNd/Codegen/Common/Problem.h"
#include "ConvNd/Codegen/Common/ScheduleParameters.h"
#include "ConvNd/Codegen/GPU/GPUTarget.h"

namespace mlir::convnd::gpugen {

/// A number for each spatial axis, 1 by default.
struct PerAxis : std::array<int64_t, kMaxAxes> {
  PerAxis() { fill(1); }
};

/// Adds `prefix0`, `prefix1`, ...
void addPerAxis(Parameters &parameters, StringRef prefix, PerAxis &values,
                unsigned numAxes, int64_t most);

/// A schedule with its predicted time. A schedule type lists its integers in
/// `getParameters(numAxes)`, and names itself in `kFamily`.
template <typename ScheduleT>
struct Ranked {
  ScheduleT schedule;
  double microseconds;
  bool operator<(const Ranked &other) const {
    return microseconds < other.microseconds;
  }
};

/// A problem's extents as plain numbers for the cost models. A typical value
/// stands in for each dynamic one, and the axes are those of one phase.
struct Workload {
  static Workload estimate(const Problem &problem);

  struct Axis {
    int64_t input, filter, output, stride, dilation;
  };

  double getNumPixels() const;
  double getNumTaps() const;
  double getInputElements() const;
  double getFilterElements() const;
  double getOutputElements() const { return getNumPixels() * double(g * k); }

  int64_t n, g, c, k, phases;
  SmallVector<Axis, 4> axes;
  /// The size of all operands together.
  double bytes;
  bool hasGuessedAxes = false;
  /// For each output, the bytes of large extras and of further outputs.
  double epilogueBytes = 0;
};

/// Whether `view` has an element for each of the output's.
bool isAsLargeAsOutput(const Problem &problem, const View &view);

// The units in which the cost models count, as NVIDIA's chips have them.
constexpr int64_t kWarpLanes = 32, kWarpSchedulers = 4;
constexpr int64_t kSectorBytes = 32, kLineBytes = 128;
constexpr int64_t kPartialSumBytes = 4;
/// Stands in for a dynamic stride, which is likely to leave any cache line.
constexpr int64_t kTypicalStride = 1 << 20;

/// The terms that all families' cost models share. Times are in microseconds.
namespace device {
/// The time to stream `bytes` of a problem whose tensors total `footprint`.
double getStreamingTime(const GPUTarget &target, double bytes,
                        double footprint);

/// The time of the kernels that add `parts` partial sums; 0 for one part.
double getCombineTime(const GPUTarget &target, const Workload &sizes,
                      int64_t parts);

/// Workspace stays within twice the problem's own tensors, or 32 MiB.
inline double getWorkspaceLimit(const Workload &sizes) {
  return std::max(2 * sizes.bytes, 32.0 * 1024 * 1024);
}
} // namespace device

} // namespace mlir::convnd::gpugen

#endif // CONVND_LIB_CODEGEN_GPU_SCHEDULE_H
