// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Opens the CUDA driver and reads its error codes.

#include "CUDADriver.h"

#include <dlfcn.h>

namespace mlir::convnd::runtime::cuda {

/// Set before the first call into the driver, and never after.
static const Driver *opened = nullptr;

void *Driver::find(const char *symbol) const { return dlsym(library, symbol); }

Result<const Driver *> Driver::get() {
  static const Status status = []() -> Status {
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library)
      return error("cannot open the NVIDIA driver: ", dlerror());
    static const Driver driver(library);
    opened = &driver;
    return driver.init(0);
  }();
  if (status.failed())
    return error("no CUDA device: ", status.message());
  return opened;
}

/// Does not go through Function, since a failure here must not be described.
static const char *describe(const Function<int, const char **> &function,
                            int code) {
  const char *text = nullptr;
  if (function.address)
    reinterpret_cast<int (*)(int, const char **)>(function.address)(code,
                                                                    &text);
  return text ? text : "unknown";
}

Status toStatus(const char *function, int code) {
  if (code == 0)
    return {};
  return error(function, " failed: ", describe(opened->getErrorString, code),
               " (", describe(opened->getErrorName, code), ", ", code, ")");
}

Visit::Visit(const Queue &queue) : queue(queue) {
  status = queue.driver->getContext(&home);
  if (!status.failed() && home != queue.context)
    status = queue.driver->setContext(queue.context);
}

Visit::~Visit() {
  if (!status.failed() && home != queue.context)
    (void)queue.driver->setContext(home);
}

} // namespace mlir::convnd::runtime::cuda
