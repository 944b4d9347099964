// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Writes sets of files without leaving partial ones.

#include "Files.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/SmallString.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/raw_ostream.h"

using namespace mlir;
using namespace mlir::convnd;
using runtime::error;
using runtime::Status;
namespace fs = llvm::sys::fs;

bool convnd::isStream(StringRef path) {
  return path == "-" || (fs::exists(path) && !fs::is_regular_file(path));
}

static Status cannotWrite(StringRef path, const std::string &cause) {
  return error("cannot write '", path, "': ", cause);
}

static Status writeParts(llvm::raw_fd_ostream &os, const OutputFile &file) {
  for (StringRef part : file.parts)
    os << part;
  os.flush();
  std::error_code code = os.error();
  os.clear_error();
  return code ? cannotWrite(file.path, code.message()) : Status();
}

Status convnd::writeFiles(ArrayRef<OutputFile> files) {
  std::vector<std::pair<fs::TempFile, std::string>> staged;
  llvm::scope_exit discard([&] {
    for (auto &[temporary, path] : staged)
      llvm::consumeError(temporary.discard());
  });
  for (const OutputFile &file : files) {
    if (isStream(file.path)) {
      // A rename would replace the device or pipe rather than write to it.
      std::error_code code;
      llvm::raw_fd_ostream os(file.path, code);
      CONVND_TRY(code ? cannotWrite(file.path, code.message())
                      : writeParts(os, file));
      continue;
    }
    SmallString<128> path;
    if (fs::real_path(file.path, path))
      path = file.path;
    llvm::Expected<fs::TempFile> temporary =
        fs::TempFile::create(path + ".%%%%%%.tmp");
    if (!temporary)
      return cannotWrite(file.path, toString(temporary.takeError()));
    llvm::raw_fd_ostream os(temporary->FD, /*shouldClose=*/false);
    staged.emplace_back(std::move(*temporary), path);
    CONVND_TRY(writeParts(os, file));
  }
  for (auto &[temporary, path] : staged)
    if (llvm::Error failure = temporary.keep(path))
      return cannotWrite(path, toString(std::move(failure)));
  return {};
}
