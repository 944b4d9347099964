// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Reads whole files, and writes sets of files without leaving partial ones.

#ifndef CONVND_LIB_RUNNER_FILES_H
#define CONVND_LIB_RUNNER_FILES_H

#include "ConvNd/Runtime/Status.h"
#include "mlir/Support/LLVM.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/Support/MemoryBuffer.h"

namespace mlir::convnd {

/// The path "-" is standard input.
runtime::Result<std::unique_ptr<llvm::MemoryBuffer>> readFile(StringRef path);

/// Whether `path` is standard output, a device or a pipe.
bool isStream(StringRef path);

struct OutputFile {
  std::string path;
  SmallVector<StringRef, 2> parts;
};

/// Writes every file under a temporary name, and only then renames them.
runtime::Status writeFiles(ArrayRef<OutputFile> files);

} // namespace mlir::convnd

#endif // CONVND_LIB_RUNNER_FILES_H
