// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// A Vulkan device with the features that shaders use, opened at run time.

#ifndef CONVND_LIB_RUNTIME_VULKAN_CONTEXT_H
#define CONVND_LIB_RUNTIME_VULKAN_CONTEXT_H

#include "ConvNd/Runtime/Device.h"

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

// clang-format off
#define CONVND_VULKAN_FUNCTIONS(F)                                             \
  F(AllocateCommandBuffers) F(AllocateDescriptorSets) F(AllocateMemory)        \
  F(BeginCommandBuffer) F(BindBufferMemory) F(CmdBindDescriptorSets)           \
  F(CmdBindPipeline) F(CmdCopyBuffer) F(CmdDispatch)                           \
  F(CmdPipelineBarrier) F(CmdResetQueryPool) F(CmdWriteTimestamp)              \
  F(CreateBuffer) F(CreateCommandPool) F(CreateComputePipelines)               \
  F(CreateDescriptorPool) F(CreateDescriptorSetLayout) F(CreateDevice)         \
  F(CreatePipelineLayout) F(CreateQueryPool) F(CreateShaderModule)             \
  F(DestroyBuffer) F(DestroyCommandPool) F(DestroyDescriptorPool)              \
  F(DestroyDescriptorSetLayout) F(DestroyDevice) F(DestroyInstance)            \
  F(DestroyPipeline) F(DestroyPipelineLayout) F(DestroyQueryPool)              \
  F(DestroyShaderModule) F(EndCommandBuffer)                                   \
  F(EnumerateDeviceExtensionProperties) F(EnumeratePhysicalDevices)            \
  F(FreeMemory) F(GetBufferMemoryRequirements) F(GetDeviceQueue)               \
  F(GetPhysicalDeviceFeatures2) F(GetPhysicalDeviceMemoryProperties)           \
  F(GetPhysicalDeviceProperties) F(GetPhysicalDeviceProperties2)               \
  F(GetPhysicalDeviceQueueFamilyProperties) F(GetQueryPoolResults)             \
  F(MapMemory) F(QueueSubmit) F(QueueWaitIdle) F(UpdateDescriptorSets)
// clang-format on

namespace mlir::convnd::runtime::vulkan {

Status check(const char *action, VkResult result);

/// A structure that is zero but for its type.
template <typename T>
T make(VkStructureType type) {
  T value = {};
  value.sType = type;
  return value;
}

/// Destroys its object when the last copy goes.
template <typename Handle>
using Owned = std::shared_ptr<std::remove_pointer_t<Handle>>;

class Context {
public:
  Context() = default;
  Context(const Context &) = delete;
  Context &operator=(const Context &) = delete;
  ~Context();

  Status open(DeviceInfo &info);

  template <typename Handle, typename Destroy>
  Owned<Handle> own(Handle handle, Destroy destroy) const {
    return {handle, [device = device, destroy](Handle handle) {
              destroy(device, handle, nullptr);
            }};
  }

  template <typename Info, typename Handle, typename Destroy>
  Result<Owned<Handle>>
  create(VkResult (*function)(VkDevice, const Info *,
                              const VkAllocationCallbacks *, Handle *),
         const Info &info, Destroy destroy) const {
    Handle handle = nullptr;
    CONVND_TRY(
        check("create an object", function(device, &info, nullptr, &handle)));
    return own(handle, destroy);
  }

#define CONVND_DECLARE(name) PFN_vk##name vk##name = nullptr;
  CONVND_VULKAN_FUNCTIONS(CONVND_DECLARE)
#undef CONVND_DECLARE

  VkDevice device = nullptr;
  VkPhysicalDeviceLimits limits = {};
  VkPhysicalDeviceMemoryProperties memory = {};
  VkDeviceSize maxBufferBytes = 0;
  uint32_t queueFamily = 0, timestampBits = 0;

private:
  Status createInstance();
  Status chooseDevice();
  Status createDevice(DeviceInfo &info);
  bool hasExtension(const char *name) const;
  bool hasMatrixShape() const;

  PFN_vkGetInstanceProcAddr find = nullptr;
  VkInstance instance = nullptr;
  VkPhysicalDevice physical = nullptr;
};

} // namespace mlir::convnd::runtime::vulkan

#endif // CONVND_LIB_RUNTIME_VULKAN_CONTEXT_H
