// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Reads the options of a request, which are flags of convnd-runner.

#include "Options.h"

#include "ConvNd/Driver/Compiler/JetCache.h"

using namespace mlir;
using namespace mlir::convnd;

static bool readCompilerFlag(StringRef flag, RunnerOptions &options) {
  auto [name, value] = flag.split('=');
  if (name == "entry")
    options.entry = value;
  else if (name == "target")
    options.target.target = value;
  else if (name == "chip")
    options.target.chip = value;
  else if (name == "tuning-db")
    options.tuningDatabase = value;
  else if (flag == "fast-math")
    options.target.fastMath = true;
  else if (flag == "no-cache")
    options.compile.cacheFolder.clear();
  else if (name == "memory-limit")
    return !value.getAsInteger(10, options.compile.memoryLimit.emplace());
  else
    return name == "constant" &&
           !value.getAsInteger(10, options.constants.emplace_back());
  return true;
}

static bool readRunnerFlag(StringRef flag, RunnerOptions &options) {
  auto [name, value] = flag.split('=');
  if (flag == "explain")
    options.explain = true;
  else if (flag == "bench")
    options.bench = true;
  else if (flag == "tune")
    options.tune = true;
  else if (flag == "tune-new")
    options.tuneNew = true;
  else if (flag == "emit=object")
    options.target.format = runtime::Binary::Format::Object;
  else if (name == "o")
    options.emitPath = value;
  else if (name == "shape")
    options.shapes.push_back(value.str());
  else if (name == "bench-ms")
    return !value.getAsDouble(options.benchMs);
  else if (name == "tune-seconds")
    return !value.getAsInteger(10, options.tuneSeconds);
  else
    return name == "tune-candidates" &&
           !value.getAsInteger(10, options.tuneCandidates);
  return true;
}

runtime::Result<std::shared_ptr<SharedDevice>>
convnd::openRequest(const ConvNdRequest &request, RunnerOptions &options,
                    Flags flags) {
  options.compile.cacheFolder = JetCache::getDefaultFolder();
  for (const char *const *list = request.options; list && *list; ++list)
    if (!readCompilerFlag(*list, options) &&
        (flags != Flags::OfRunner || !readRunnerFlag(*list, options)))
      return runtime::error("unknown option '", *list, "'");
  runtime::Result<std::shared_ptr<SharedDevice>> device =
      request.device ? request.device->shared
                     : openSharedDevice(options.target.target);
  CONVND_TRY(device);
  options.target.target = (*device)->target;
  return device;
}
