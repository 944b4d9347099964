// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Opens libamdhip64.

#include "HIPLibrary.h"

#include <dlfcn.h>

namespace mlir::convnd::runtime::hip {

void *Library::find(const char *symbol) const { return dlsym(handle, symbol); }

Status Library::toStatus(const char *function, int code) const {
  if (code == 0)
    return {};
  auto describe =
      reinterpret_cast<const char *(*)(int)>(find("hipGetErrorString"));
  return error(function, " failed: ", describe ? describe(code) : "unknown",
               " (", code, ")");
}

Result<const Library *> Library::get() {
  static const Library *opened = nullptr;
  static const Status status = []() -> Status {
    for (const char *name : {"libamdhip64.so", "libamdhip64.so.7",
                             "libamdhip64.so.6", "libamdhip64.so.5"}) {
      if (void *handle = dlopen(name, RTLD_NOW | RTLD_LOCAL)) {
        static const Library library(handle);
        opened = &library;
        return library.init(0);
      }
    }
    return error("cannot open libamdhip64: ", dlerror());
  }();
  CONVND_TRY(status);
  return opened;
}

} // namespace mlir::convnd::runtime::hip
