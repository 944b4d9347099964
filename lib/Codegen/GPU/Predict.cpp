// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Asks the GPU's cost model about given schedules and pairs.

#include "ConvNd/Codegen/GPU/Predict.h"

#include "ConvNd/Analysis/Cost.h"
#include "ConvNd/Codegen/GPU/Coefficients.h"
#include "Selection.h"

using namespace mlir;
using namespace mlir::convnd;

llvm::Expected<SmallVector<double>>
convnd::predictTimes(ImplicitGemmOp op, ArrayRef<ScheduleAttr> schedules,
                     const GPUTarget &target) {
  SmallVector<double> times;
  for (ScheduleAttr attr : schedules) {
    llvm::Expected<double> time = gpugen::predictTime(op, attr, target);
    if (!time)
      return time.takeError();
    times.push_back(*time);
  }
  return times;
}

llvm::Error convnd::checkPair(ImplicitGemmOp leader,
                              ArrayRef<Operation *> followers,
                              const GPUTarget &target) {
  return gpugen::checkFollower(leader, followers, target);
}

/// A pool or a norm finds the leader's output in L2, if that fits.
static double predictAlone(Operation *op, ImplicitGemmOp leader,
                           const GPUTarget &target) {
  if (auto gemm = dyn_cast<ImplicitGemmOp>(op))
    return llvm::expectedToOptional(gpugen::predictBestTime(gemm, {}, target))
        .value_or(0);
  auto type = cast<MemRefType>(leader.getOutput().getType());
  auto footprint =
      double(type.getNumElements() * type.getElementTypeBitWidth() / 8);
  double bytes = getCost(op).value_or(Cost()).bytes;
  return target.coefficients->device.launchMicroseconds +
         gpugen::device::getStreamingTime(target, bytes, footprint);
}

double convnd::predictPairGain(ImplicitGemmOp leader,
                               ArrayRef<Operation *> followers,
                               const GPUTarget &target) {
  // The cost model cannot tell a smaller gain from a loss. It was not fitted to
  // staged pairs, which also get no credit for the launches that they save.
  double leastGain = target.hasTMA ? 1.03 : 1.15;
  double launches = target.hasTMA ? 0 : double(followers.size());
  std::optional<double> together = llvm::expectedToOptional(
      gpugen::predictBestTime(leader, followers, target));
  if (!together)
    return 0;
  *together += launches * target.coefficients->device.launchMicroseconds;
  double gain = predictAlone(leader, leader, target) - *together * leastGain;
  for (Operation *op : followers)
    gain += predictAlone(op, leader, target);
  return gain;
}
