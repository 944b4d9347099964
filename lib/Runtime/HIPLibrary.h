// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// The part of HIP that the runtime calls. It is opened at run time, so that
// building needs no ROCm.

#ifndef CONVND_LIB_RUNTIME_HIPLIBRARY_H
#define CONVND_LIB_RUNTIME_HIPLIBRARY_H

#include "ConvNd/Runtime/Status.h"

#include <array>
#include <cstddef>

namespace mlir::convnd::runtime::hip {

/// A module, function, stream or event.
using Handle = void *;

enum FunctionAttribute : int { LocalBytes = 3, Registers = 4 };

/// What the symbol `hipGetDeviceProperties` fills. From ROCm 6 on, the header
/// maps that name to a newer symbol, and this one keeps its layout.
struct alignas(8) Properties {
  std::array<char, 256> name;
  std::array<char, 52> limits;
  int clockKHz, memoryClockKHz, memoryBusBits;
  std::array<char, 16> versions;
  int multiprocessors;
  std::array<char, 56> features;
  /// Such as `gfx90a:sramecc+:xnack-`.
  std::array<char, 256> architecture;
  std::array<char, 512> rest;
};

// Each has a member's name, the symbol and its parameters.
#define CONVND_HIP_FUNCTIONS(X)                                                \
  X(init, hipInit, unsigned)                                                   \
  X(getDevice, hipGetDevice, int *)                                            \
  X(setDevice, hipSetDevice, int)                                              \
  X(getProperties, hipGetDeviceProperties, Properties *, int)                  \
  X(allocate, hipMalloc, void **, size_t)                                      \
  X(free, hipFree, void *)                                                     \
  X(upload, hipMemcpyHtoDAsync, void *, const void *, size_t, Handle)          \
  X(download, hipMemcpyDtoHAsync, void *, const void *, size_t, Handle)        \
  X(fill, hipMemsetD8Async, void *, unsigned char, size_t, Handle)             \
  X(loadModule, hipModuleLoadData, Handle *, const void *)                     \
  X(unloadModule, hipModuleUnload, Handle)                                     \
  X(getFunction, hipModuleGetFunction, Handle *, Handle, const char *)         \
  X(getFunctionAttribute, hipFuncGetAttribute, int *, FunctionAttribute,       \
    Handle)                                                                    \
  X(launch, hipModuleLaunchKernel, Handle, unsigned, unsigned, unsigned,       \
    unsigned, unsigned, unsigned, unsigned, Handle, void **, void **)          \
  X(createStream, hipStreamCreate, Handle *)                                   \
  X(destroyStream, hipStreamDestroy, Handle)                                   \
  X(synchronize, hipStreamSynchronize, Handle)                                 \
  X(createEvent, hipEventCreate, Handle *)                                     \
  X(destroyEvent, hipEventDestroy, Handle)                                     \
  X(recordEvent, hipEventRecord, Handle, Handle)                               \
  X(getElapsedMs, hipEventElapsedTime, float *, Handle, Handle)

class Library {
  template <typename... Parameters>
  struct Function {
    Status operator()(Parameters... arguments) const {
      if (!address)
        return error("the HIP library has no ", name);
      return library.toStatus(name, reinterpret_cast<int (*)(Parameters...)>(
                                        address)(arguments...));
    }

    const Library &library;
    const char *name;
    void *address = library.find(name);
  };

  void *handle;

public:
  /// Opens and initialises the library, once for the process.
  static Result<const Library *> get();

#define CONVND_HIP_MEMBER(member, symbol, ...)                                 \
  Function<__VA_ARGS__> member{*this, #symbol};
  CONVND_HIP_FUNCTIONS(CONVND_HIP_MEMBER)
#undef CONVND_HIP_MEMBER

private:
  explicit Library(void *handle) : handle(handle) {}
  void *find(const char *symbol) const;
  Status toStatus(const char *function, int code) const;
};

} // namespace mlir::convnd::runtime::hip

#endif // CONVND_LIB_RUNTIME_HIPLIBRARY_H
