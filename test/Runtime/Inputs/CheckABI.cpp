// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Compiles only if the runtime's view of the driver agrees with cuda.h.

#include "../../../lib/Runtime/CUDADriver.h"

#include <cuda.h>

using namespace mlir::convnd::runtime::cuda;

#define SAME(ours, theirs) static_assert(size_t(ours) == size_t(theirs))
#define SAME_FIELD(Ours, ours, Theirs, theirs)                                 \
  SAME(offsetof(Ours, ours), offsetof(Theirs, theirs))

SAME(ClockKHz, CU_DEVICE_ATTRIBUTE_CLOCK_RATE);
SAME(MultiprocessorCount, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
SAME(MemoryClockKHz, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE);
SAME(MemoryBusBits, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH);
SAME(CapabilityMajor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
SAME(CapabilityMinor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
SAME(LocalBytes, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES);
SAME(Registers, CU_FUNC_ATTRIBUTE_NUM_REGS);
SAME(MaxDynamicSharedBytes, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
SAME(NonPortableClusterSize,
     CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED);
SAME(ErrorLog, CU_JIT_ERROR_LOG_BUFFER);
SAME(ErrorLogBytes, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES);
SAME(kStreamNonBlocking, CU_STREAM_NON_BLOCKING);
SAME(kCaptureThreadLocal, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);

SAME(LaunchAttribute::ClusterDimension, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION);
SAME(LaunchAttribute::ProgrammaticStreamSerialization,
     CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION);
SAME(sizeof(LaunchAttribute), sizeof(CUlaunchAttribute));
SAME_FIELD(LaunchAttribute, value, CUlaunchAttribute, value);

SAME(sizeof(LaunchConfig), sizeof(CUlaunchConfig));
SAME_FIELD(LaunchConfig, block, CUlaunchConfig, blockDimX);
SAME_FIELD(LaunchConfig, sharedBytes, CUlaunchConfig, sharedMemBytes);
SAME_FIELD(LaunchConfig, stream, CUlaunchConfig, hStream);
SAME_FIELD(LaunchConfig, attributes, CUlaunchConfig, attrs);
SAME_FIELD(LaunchConfig, numAttributes, CUlaunchConfig, numAttrs);

SAME(sizeof(EncodedTensorMap), sizeof(CUtensorMap));
SAME(alignof(EncodedTensorMap) % alignof(CUtensorMap), 0);

// The values that the runtime computes when it encodes a tensor map.
SAME(1, CU_TENSOR_MAP_DATA_TYPE_UINT16);
SAME(2, CU_TENSOR_MAP_DATA_TYPE_UINT32);
SAME(4, CU_TENSOR_MAP_DATA_TYPE_UINT64);
SAME(3, CU_TENSOR_MAP_SWIZZLE_128B);
SAME(2, CU_TENSOR_MAP_L2_PROMOTION_L2_128B);

// A device address is an integer to the driver, so only sizes can be compared.
template <typename... Ours>
struct Declared {
  template <typename... Theirs>
  static constexpr bool matches(CUresult (*)(Theirs...)) {
    return ((sizeof(Ours) == sizeof(Theirs)) && ...);
  }
};

#define CHECK_FUNCTION(member, symbol, ...)                                    \
  static_assert(Declared<__VA_ARGS__>::matches(symbol), #symbol);
CONVND_CUDA_FUNCTIONS(CHECK_FUNCTION)
