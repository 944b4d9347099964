// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Loads the module that the runner was given, and finds its functions.

#include "Source.h"

#include "ConvNd/Runner/Array.h"
#include "ConvNd/Runner/ProblemLine.h"
#include "Files.h"

using namespace mlir;
using namespace mlir::convnd;
using runtime::error;
using runtime::Result;

static Result<OwningOpRef<ModuleOp>>
loadModule(const RunnerOptions &options,
           const std::shared_ptr<llvm::SourceMgr> &files,
           MLIRContext &context) {
  if (options.file.empty() == options.problem.empty())
    return error(
        "give either a .mlir file or --problem; --help lists the flags");
  if (!options.problem.empty()) {
    Result<ProblemLine> problem = ProblemLine::parse(options.problem);
    if (problem.failed())
      return error("--problem: ", problem.status().message());
    return problem->build(&context);
  }
  Result<std::unique_ptr<llvm::MemoryBuffer>> file = readFile(options.file);
  CONVND_TRY(file);
  return parseModule(std::move(*file), files, context);
}

Result<Source> Source::load(const RunnerOptions &options,
                            const std::shared_ptr<llvm::SourceMgr> &files,
                            MLIRContext &context) {
  Result<OwningOpRef<ModuleOp>> module = loadModule(options, files, context);
  CONVND_TRY(module);
  if (!*module)
    return error(kDiagnosed);
  FailureOr<func::FuncOp> entry = findEntry(**module, options.entry);
  if (failed(entry) || failed(markConstants(*entry, options.constants)))
    return error(kDiagnosed);

  FailureOr<func::FuncOp> reference =
      options.reference.empty() ? entry
                                : findEntry(**module, options.reference);
  if (failed(reference))
    return error(kDiagnosed);
  if (reference->getFunctionType() != entry->getFunctionType())
    return error("--verify-against: @", reference->getName(), " is ",
                 toString(reference->getFunctionType()), ", but @",
                 entry->getName(), " is ", toString(entry->getFunctionType()));
  if (!options.outputs.empty() &&
      options.outputs.size() != entry->getNumResults())
    return error("@", entry->getName(), " has ", entry->getNumResults(),
                 " results, but --output names ", options.outputs.size());
  return Source{std::move(*module), *entry, *reference};
}
