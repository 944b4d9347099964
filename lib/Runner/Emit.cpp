// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Writes a compiled program's files.

#include "Emit.h"

#include "ConvNd/Driver/Compiler/AheadOfTime.h"
#include "ConvNd/Driver/Compiler/LaunchDescription.h"
#include "ConvNd/Support/Files.h"
#include "ConvNd/Target/MSL/MSL.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/raw_ostream.h"

using namespace mlir;
using namespace mlir::convnd;
using namespace mlir::convnd::runtime;

Status convnd::writeProgram(Program &program, const RunnerOptions &options,
                            std::vector<std::string> &written) {
  Binary::Format format = *options.target.format;
  const std::string &path = options.emitPath;
  if (format == Binary::Format::MSL)
    CONVND_TRY(translateToMSL(program));
  std::vector<OutputFile> files;
  std::vector<std::string> names;
  for (auto [i, binary] : llvm::enumerate(program.binaries)) {
    std::string file =
        program.binaries.size() == 1 ? path : path + "." + std::to_string(i);
    names.push_back(llvm::sys::path::filename(file).str());
    files.push_back({file, {binary.data}});
  }
  if (files.size() > 1 && isStream(path))
    return error("the ", files.size(),
                 " kernels need a file each, so -o cannot be a stream");
  Result<Package> package = Package();
  if (format == Binary::Format::Object) {
    package = packageProgram(program, llvm::sys::path::stem(path).str());
    CONVND_TRY(package);
    files = {{path, {package->object}}, {path + ".h", {package->header}}};
  }
  std::string description;
  llvm::raw_string_ostream os(description);
  printLaunchDescription(program, names, os);
  files.push_back({path + ".json", {description}});
  if (isStream(path))
    files.resize(1);
  for (const OutputFile &file : files)
    written.push_back(file.path);
  return writeFiles(files, options.onSignal);
}
