// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Stands in for libamdhip64. It is compiled against HIP's own header, with
// which it also compares the runtime's declarations.

#include "../../../lib/Runtime/HIPLibrary.h"

// Leaves out the C++ overloads, which would make an address ambiguous.
#define __HIP_DISABLE_CPP_FUNCTIONS__
#define __HIP_PLATFORM_AMD__
#include <hip/hip_runtime_api.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

using namespace mlir::convnd::runtime::hip;

template <typename A, typename B>
constexpr bool kIsPassedAlike =
    sizeof(A) == sizeof(B) && std::is_pointer_v<A> == std::is_pointer_v<B>;

template <typename... Ours>
struct Declared {
  template <typename... Theirs>
  static constexpr bool matches(hipError_t (*)(Theirs...)) {
    return (kIsPassedAlike<Ours, Theirs> && ...);
  }
};

#define CHECK_FUNCTION(member, symbol, ...)                                    \
  static_assert(Declared<__VA_ARGS__>::matches(symbol), #symbol);
CONVND_HIP_FUNCTIONS(CHECK_FUNCTION)

#define CHECK_FIELD(ours, theirs)                                              \
  static_assert(offsetof(Properties, ours) == offsetof(hipDeviceProp_t, theirs))
CHECK_FIELD(name, name);
CHECK_FIELD(clockKHz, clockRate);
CHECK_FIELD(memoryClockKHz, memoryClockRate);
CHECK_FIELD(memoryBusBits, memoryBusWidth);
CHECK_FIELD(multiprocessors, multiProcessorCount);
CHECK_FIELD(architecture, gcnArchName);
static_assert(sizeof(Properties) >= sizeof(hipDeviceProp_t));
static_assert(int(Registers) == HIP_FUNC_ATTRIBUTE_NUM_REGS);
static_assert(int(LocalBytes) == HIP_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES);

namespace {
struct Ledger {
  ~Ledger() { std::fprintf(stderr, "mock: %d objects leaked\n", live); }
  int live = 0;
  /// Each launch takes 5 us.
  float clockMs = 0;
} ledger;
thread_local int current = 0;
} // namespace

/// The function that MOCK_HIP_FAIL names fails.
static hipError_t inject(const char *function) {
  const char *failing = std::getenv("MOCK_HIP_FAIL");
  return failing && !std::strcmp(failing, function) ? hipErrorUnknown
                                                    : hipSuccess;
}

/// All work must be on the device that MOCK_HIP_DEVICE names, by default 0.
static hipError_t answer(const char *function) {
  const char *device = std::getenv("MOCK_HIP_DEVICE");
  if (current != (device ? std::atoi(device) : 0))
    return hipErrorInvalidDevice;
  return inject(function);
}

template <typename T>
static hipError_t create(const char *function, T **object, size_t bytes = 8) {
  if (answer(function) != hipSuccess)
    return hipErrorUnknown;
  ++ledger.live;
  *object =
      static_cast<T *>(std::aligned_alloc(256, (bytes + 255) / 256 * 256));
  return hipSuccess;
}

static hipError_t destroy(void *object) {
  --ledger.live;
  std::free(object);
  return hipSuccess;
}

const char *hipGetErrorString(hipError_t) { return "the mock refuses"; }
hipError_t hipInit(unsigned) { return inject(__func__); }
hipError_t hipGetDevice(int *device) { return *device = current, hipSuccess; }
hipError_t hipSetDevice(int device) { return current = device, hipSuccess; }
hipError_t hipGetDeviceProperties(hipDeviceProp_t *properties, int) {
  *properties = {};
  std::strcpy(properties->name, "Mock MI250");
  const char *chip = std::getenv("MOCK_HIP_CHIP");
  std::strcpy(properties->gcnArchName, chip ? chip : "gfx90a:sramecc+:xnack-");
  properties->multiProcessorCount = 104;
  return hipSuccess;
}

hipError_t hipMalloc(void **address, size_t bytes) {
  return create(__func__, address, bytes);
}
hipError_t hipFree(void *address) { return destroy(address); }
hipError_t hipMemcpyHtoDAsync(hipDeviceptr_t to, void *from, size_t bytes,
                              hipStream_t) {
  return std::memcpy(to, from, bytes), hipSuccess;
}
hipError_t hipMemcpyDtoHAsync(void *to, hipDeviceptr_t from, size_t bytes,
                              hipStream_t) {
  return std::memcpy(to, from, bytes), hipSuccess;
}
hipError_t hipMemsetD8Async(hipDeviceptr_t to, unsigned char byte, size_t bytes,
                            hipStream_t) {
  return std::memset(to, byte, bytes), hipSuccess;
}

hipError_t hipModuleLoadData(hipModule_t *module, const void *image) {
  if (std::memcmp(image, "\177ELF", 4))
    return hipErrorInvalidImage;
  return create(__func__, module);
}
hipError_t hipModuleUnload(hipModule_t module) { return destroy(module); }
hipError_t hipModuleGetFunction(hipFunction_t *function, hipModule_t,
                                const char *name) {
  *function = reinterpret_cast<hipFunction_t>(const_cast<char *>(name));
  return hipSuccess;
}
hipError_t hipFuncGetAttribute(int *value, hipFunction_attribute attribute,
                               hipFunction_t) {
  *value = attribute == HIP_FUNC_ATTRIBUTE_NUM_REGS ? 42 : 0;
  return hipSuccess;
}
hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned x, unsigned y,
                                 unsigned z, unsigned threads, unsigned,
                                 unsigned, unsigned, hipStream_t,
                                 void **parameters, void **) {
  if (!parameters || !*static_cast<void **>(parameters[0]))
    return hipErrorInvalidValue;
  if (ledger.clockMs == 0)
    std::fprintf(stderr, "mock: launch %s grid=%u,%u,%u threads=%u\n",
                 reinterpret_cast<const char *>(function), x, y, z, threads);
  ledger.clockMs += 5e-3F;
  return answer(__func__);
}

hipError_t hipStreamCreate(hipStream_t *stream) {
  return create(__func__, stream);
}
hipError_t hipStreamDestroy(hipStream_t stream) { return destroy(stream); }
hipError_t hipStreamSynchronize(hipStream_t) { return answer(__func__); }
hipError_t hipEventCreate(hipEvent_t *event) { return create(__func__, event); }
hipError_t hipEventDestroy(hipEvent_t event) { return destroy(event); }
hipError_t hipEventRecord(hipEvent_t event, hipStream_t) {
  *reinterpret_cast<float *>(event) = ledger.clockMs;
  return hipSuccess;
}
hipError_t hipEventElapsedTime(float *ms, hipEvent_t start, hipEvent_t end) {
  *ms = *reinterpret_cast<float *>(end) - *reinterpret_cast<float *>(start);
  return hipSuccess;
}
