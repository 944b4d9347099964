// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Writes sets of files without leaving partial ones.

#ifndef CONVND_LIB_RUNNER_FILES_H
#define CONVND_LIB_RUNNER_FILES_H

#include "ConvNd/Runtime/Status.h"
#include "mlir/Support/LLVM.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringRef.h"

namespace mlir::convnd {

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
