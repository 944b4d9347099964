// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// What all GPU schedules share: their text, their ranking and their costs.

#include "Schedule.h"
#include "ConvNd/Codegen/Common/Phase.h"
#include "ConvNd/Codegen/GPU/Coefficients.h"

#include <cmath>
#include <numeric>

using namespace mlir;
using namespace mlir::convnd;
using namespace mlir::convnd::gpugen;

void gpugen::addPerAxis(Parameters &parameters, StringRef prefix,
                        PerAxis &values, unsigned numAxes, int64_t most) {
  for (unsigned axis = 0; axis < numAxes; ++axis)
    parameters.push_back(
        {(prefix + Twine(axis)).str(), &values[axis], 1, most});
}

bool gpugen::isAsLargeAsOutput(const Problem &problem, const View &view) {
  return llvm::all_of(problem.getOutputRoles(), [&](Role role) {
    return problem.getOutputExtent(role).is(1) || !view.strides[role].is(0);
  });
}

Workload Workload::estimate(const Problem &problem) {
  constexpr int64_t typicalBatch = 32, typicalChannels = 64, typicalTaps = 3;
  // Networks double their channels as they halve an image's sides. The floor
  // keeps tiles large enough to do well on big images too.
  int64_t channels =
      problem.g.getMin() * std::min(problem.c.getOr(typicalChannels),
                                    problem.k.getOr(typicalChannels));
  constexpr double sideTimesChannels = 7200, leastSide = 24, mostSide = 128;
  double pixels = std::pow(
      std::clamp(sideTimesChannels / double(channels + 1), leastSide, mostSide),
      2);
  auto typicalExtent =
      int64_t(std::ceil(std::pow(pixels, 1.0 / problem.getNumAxes())));

  Workload sizes{problem.n.getOr(typicalBatch),
                 problem.g.getMin(),
                 problem.c.getOr(typicalChannels),
                 problem.k.getOr(typicalChannels),
                 getNumPhases(problem),
                 {},
                 0};
  for (convnd::Axis axis : problem.axes) {
    int64_t input = axis.input.getOr(typicalExtent);
    int64_t output = axis.output.getOr(
        llvm::divideCeilSigned(input * axis.inputDilation, axis.stride));
    sizes.hasGuessedAxes |= !axis.output.isConstant();
    axis.filter = axis.filter.getOr(typicalTaps);
    sizes.axes.push_back(
        {input, getMaxPhaseTaps(axis).getMin(),
         llvm::divideCeilSigned(output, getNumPhases(axis)),
         axis.stride / std::gcd(axis.stride, axis.inputDilation),
         axis.dilation / std::gcd(axis.dilation, axis.inputDilation)});
  }

  for (const View &view :
       llvm::concat<const View>(problem.extras, problem.furtherOutputs))
    if (isAsLargeAsOutput(problem, view))
      sizes.epilogueBytes += double(view.getElementBytes());
  sizes.bytes =
      (sizes.getInputElements() + sizes.getFilterElements()) *
          double(problem.input.getElementBytes()) +
      sizes.getOutputElements() *
          (double(problem.output.getElementBytes()) + sizes.epilogueBytes);
  return sizes;
}

static double multiply(ArrayRef<Workload::Axis> axes,
                       int64_t Workload::Axis::*extent) {
  double result = 1;
  for (const Workload::Axis &axis : axes)
    result *= double(axis.*extent);
  return result;
}

double Workload::getNumPixels() const {
  return double(n) * double(phases) * multiply(axes, &Axis::output);
}
double Workload::getNumTaps() const { return multiply(axes, &Axis::filter); }
double Workload::getInputElements() const {
  return double(n) * double(g * c) * multiply(axes, &Axis::input);
}
double Workload::getFilterElements() const {
  return double(g * k) * double(c) * double(phases) * getNumTaps();
}

double device::getStreamingTime(const GPUTarget &target, double bytes,
                                double footprint) {
  const GPUCoefficients::Device &chip = target.coefficients->device;
  return bytes / (footprint < chip.l2ResidentBytes
                      ? chip.l2BytesPerMicrosecond
                      : chip.dramBytesPerMicrosecond);
}

double device::getCombineTime(const GPUTarget &target, const Workload &sizes,
                              int64_t parts) {
  if (parts == 1)
    return 0;
  const GPUCoefficients::Device &chip = target.coefficients->device;
  double bytes =
      sizes.getOutputElements() * kPartialSumBytes * double(parts + 1);
  // Very many parts take two rounds.
  constexpr int64_t mostInOneRound = 160, inSecondRound = 32;
  int64_t kept = parts > mostInOneRound ? inSecondRound : parts;
  double launches = kept < parts ? 2 : 1;
  double serial =
      double(kept) + (kept < parts ? double(parts) / double(kept) : 0);
  return chip.launchMicroseconds * launches +
         chip.splitKMicrosecondsPerPart * serial +
         getStreamingTime(target, bytes, bytes);
}
