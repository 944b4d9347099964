// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Finds the fastest schedule of each convolution by measuring candidates.

#ifndef CONVND_LIB_RUNNER_TUNER_H
#define CONVND_LIB_RUNNER_TUNER_H

#include "ConvNd/Runner/Runner.h"
#include "Execution.h"

namespace mlir::convnd {

struct Trial {
  std::string key, schedule;
  /// Why the candidate was not timed: it did not compile, run or verify.
  std::string error;
  Time time;
};

/// Tunes the ops that the program gave no schedule, and gives them the winners.
/// Each improvement is recorded at once, so an interruption loses nothing.
runtime::Status tune(Compilation &compilation, Execution &execution,
                     TuningDatabase &database, const RunnerOptions &options,
                     std::vector<Trial> &trials);

} // namespace mlir::convnd

#endif // CONVND_LIB_RUNNER_TUNER_H
