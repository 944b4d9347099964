// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// The C API for devices and their memory.

#include "ConvNd/Driver/Compiler/Backend.h"
#include "Source.h"

using namespace mlir;
using namespace mlir::convnd;
using namespace mlir::convnd::runtime;

Result<std::shared_ptr<SharedDevice>> convnd::openSharedDevice(StringRef name) {
  auto [target, digits] = name.split(':');
  DeviceOptions options;
  if (target != name && ((target != "cuda" && target != "hip") ||
                         digits.getAsInteger(10, options.number.emplace()) ||
                         *options.number < 0))
    return error("cannot open '", name,
                 "'; a numbered device is as in cuda:1 or hip:1");
  Result<std::unique_ptr<Device>> device =
      target == kInterpreter ? openCPU({}) : openDevice(target, options);
  CONVND_TRY(device);
  auto shared = std::make_shared<SharedDevice>();
  shared->target = target;
  shared->number = options.number;
  shared->device = std::move(*device);
  return shared;
}

/// Locks the device, and has `action` move `bytes` on the default stream.
static ConvNdError *use(ConvNdDevice *handle, int64_t bytes,
                        function_ref<Status(Device &)> action) {
  if (bytes < 0)
    return convnd::wrap(error("the size ", bytes, " is negative"));
  std::scoped_lock lock(handle->shared->mutex);
  handle->shared->device->useStream(nullptr);
  return convnd::wrap(action(*handle->shared->device));
}

ConvNdError *convndOpenDevice(const char *target, ConvNdDevice **device) {
  Result<std::shared_ptr<SharedDevice>> opened = openSharedDevice(target);
  *device = opened.failed() ? nullptr : new ConvNdDevice{*opened};
  return convnd::wrap(opened.status());
}

int convndGetCurrentDevice(const char *target) {
  StringRef name = target;
  return name == "cuda"  ? getCurrentCUDADevice().value_or(0)
         : name == "hip" ? getCurrentHIPDevice().value_or(0)
                         : 0;
}

void convndCloseDevice(ConvNdDevice *device) { delete device; }

ConvNdError *convndAllocate(ConvNdDevice *device, int64_t bytes,
                            void **address) {
  *address = nullptr;
  return use(device, bytes, [&](Device &locked) -> Status {
    Result<Memory> memory = locked.allocate(bytes);
    CONVND_TRY(memory);
    *address = memory->get();
    device->shared->allocations[*address] = *memory;
    return {};
  });
}

void convndFree(ConvNdDevice *device, void *address) {
  std::scoped_lock lock(device->shared->mutex);
  device->shared->allocations.erase(address);
}

ConvNdError *convndUpload(ConvNdDevice *device, void *to, const void *from,
                          int64_t bytes) {
  return use(device, bytes,
             [&](Device &locked) { return locked.upload(to, from, bytes); });
}

ConvNdError *convndDownload(ConvNdDevice *device, void *to, const void *from,
                            int64_t bytes) {
  return use(device, bytes,
             [&](Device &locked) { return locked.download(to, from, bytes); });
}
