// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Answers "why is my layer slow?" for each op of a compiled function.

#ifndef CONVND_LIB_RUNNER_EXPLAIN_H
#define CONVND_LIB_RUNNER_EXPLAIN_H

#include "ConvNd/Driver/Compiler/Compiler.h"
#include "Execution.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Support/JSON.h"

namespace mlir::convnd {

/// The least time that some work allows, and the peak rates behind that.
struct Floor {
  /// For products of `type`; nothing if the device does not tell its speed.
  static std::optional<Floor> get(const Cost &cost, Type type,
                                  const Backend &backend,
                                  const runtime::DeviceInfo &device);

  Cost cost;
  double operationsPerSecond = 0, bytesPerSecond = 0, us = 0;
};

/// For the op at each location, the roles that it could not take in a
/// convolution, each with its reason.
using MissedFusions = DenseMap<Location, llvm::SmallSetVector<StringAttr, 2>>;

/// From now on, the fuser's remarks in `context` are added to the result.
std::shared_ptr<const MissedFusions> collectMissedFusions(MLIRContext &context);

struct Explanation {
  /// `session` is null if the program was not run.
  static Explanation get(const Compilation &compilation, int32_t origin,
                         const runtime::Program &program,
                         const runtime::Session *session,
                         const MissedFusions &missed);
  void print(raw_ostream &os) const;
  llvm::json::Value toJSON() const;

  struct Kernel {
    std::string name;
    bool isSetup = false;
    runtime::Shape grid, block;
    int64_t sharedBytes = 0;
    std::optional<runtime::KernelResources> resources;
  };

  std::string location, op, key, schedule, scheduleSource;
  std::vector<std::string> fused, apart;
  /// The ops that share its launch.
  int64_t members = 1;
  /// The named locations of the op and of those that were fused into it.
  std::vector<std::string> names;
  std::vector<Kernel> kernels;
  std::optional<double> medianUs;
  std::optional<Floor> floor;
};

} // namespace mlir::convnd

#endif // CONVND_LIB_RUNNER_EXPLAIN_H
