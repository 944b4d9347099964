// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// What the runner found out, as text or as JSON.

#ifndef CONVND_LIB_RUNNER_REPORT_H
#define CONVND_LIB_RUNNER_REPORT_H

#include "Explain.h"
#include "Tuner.h"

namespace mlir::convnd {

struct Report {
  /// `sizes` is null if they are dynamic and were not given.
  void addPlan(const runtime::Program &program, const runtime::Sizes *sizes);

  void print(raw_ostream &os) const;
  void printJSON(raw_ostream &os) const;

  std::string entry, target, chip, device;
  double compileMs = 0;
  int jets = 0, jetsFromCache = 0;
  /// Launches in a call, and when the weights are bound.
  int kernels = 0, setupKernels = 0;

  std::optional<int64_t> workspaceBytes, persistentBytes;
  std::vector<std::string> files;
  std::optional<Verdict> verdict;
  std::optional<Time> time;
  std::optional<Cost> cost;
  std::optional<double> floorUs;
  std::vector<Explanation> layers;
  std::vector<Trial> trials;
};

} // namespace mlir::convnd

#endif // CONVND_LIB_RUNNER_REPORT_H
