// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// All that convnd-runner does, apart from reading its flags.

#ifndef CONVND_RUNNER_RUNNER_H
#define CONVND_RUNNER_RUNNER_H

#include "ConvNd/Driver/Compiler/Compiler.h"
#include "ConvNd/Support/Files.h"

namespace mlir::convnd {

constexpr StringLiteral kInterpreterTarget = "interpreter";

/// docs/reference/runner.md describes the flag behind each field.
struct RunnerOptions {
  std::string file, problem, optimizer, entry, schedule;
  std::vector<unsigned> constants;

  TargetOptions target;
  CompileOptions compile;
  DeviceOptions device;
  std::string deviceLock;

  std::vector<std::string> inputs, outputs, shapes;
  uint64_t seed = 0;

  bool verify = false, bench = false, explain = false, json = false,
       printIR = false;
  /// The function that `verify` interprets; empty for the entry.
  std::string reference;
  bool listSchedules = false, printKeys = false;
  double benchMs = 200;
  bool benchAlone = false;

  bool tune = false, tuneSpread = false, tuneNew = false;
  unsigned tuneSeconds = 300, tuneCandidates = 0;
  std::string tuningDatabase;
  /// Is told before each candidate how many problems are tuned, in place of the
  /// log on standard error. A failure ends the tuning.
  std::function<runtime::Status(size_t done, size_t total)> onTrial;

  /// Where `target.format` is written, in place of a run.
  std::string emitPath;
  /// Has no flag. Only the tool's `main` may ask for LLVM's signal handlers.
  OnSignal onSignal = OnSignal::Leave;
};

enum class ExitStatus : int { Success = 0, BadInput = 1, Mismatch = 2 };

/// Reports go to standard output, and errors to standard error.
ExitStatus runRunner(const RunnerOptions &options, MLIRContext &context);

/// Does the same to a function that is loaded, and gives the report as JSON.
/// Errors are diagnostics.
FailureOr<std::string> getReport(const RunnerOptions &options,
                                 func::FuncOp entry);

} // namespace mlir::convnd

#endif // CONVND_RUNNER_RUNNER_H
