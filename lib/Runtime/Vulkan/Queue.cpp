// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// A Vulkan device's buffers, and the commands that wait to be submitted.

#include "Queue.h"

using namespace mlir::convnd::runtime;
using namespace mlir::convnd::runtime::vulkan;

Status Queue::open() {
  vk.vkGetDeviceQueue(vk.device, vk.queueFamily, 0, &queue);
  auto info =
      make<VkCommandPoolCreateInfo>(VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO);
  info.flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT;
  info.queueFamilyIndex = vk.queueFamily;
  auto created =
      vk.create(vk.vkCreateCommandPool, info, vk.vkDestroyCommandPool);
  CONVND_TRY(created);
  pool = *created;
  auto request = make<VkCommandBufferAllocateInfo>(
      VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO);
  request.commandPool = pool.get();
  request.commandBufferCount = 1;
  return check("allocate commands",
               vk.vkAllocateCommandBuffers(vk.device, &request, &buffer));
}

Result<std::shared_ptr<Allocation>> Queue::allocate(int64_t bytes,
                                                    bool isMapped) {
  if (VkDeviceSize(bytes) > vk.maxBufferBytes / 16 * 16)
    return error("a buffer on this device holds at most ", vk.maxBufferBytes);
  auto info = make<VkBufferCreateInfo>(VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO);
  info.size = getBindingBytes(bytes);
  info.usage =
      VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
      VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT;
  auto created = vk.create(vk.vkCreateBuffer, info, vk.vkDestroyBuffer);
  CONVND_TRY(created);
  VkMemoryRequirements needs;
  vk.vkGetBufferMemoryRequirements(vk.device, created->get(), &needs);

  // Vulkan promises a type of each kind for every buffer.
  VkMemoryPropertyFlags wanted = isMapped
                                     ? VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT |
                                           VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
                                     : VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
  auto request =
      make<VkMemoryAllocateInfo>(VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO);
  request.allocationSize = needs.size;
  auto findType = [&](VkMemoryPropertyFlags flags) {
    for (uint32_t &i = request.memoryTypeIndex = 0;
         i < vk.memory.memoryTypeCount; ++i)
      if ((needs.memoryTypeBits >> i & 1) &&
          (vk.memory.memoryTypes[i].propertyFlags & flags) == flags)
        return true;
    return false;
  };
  if (!isMapped || !findType(wanted | VK_MEMORY_PROPERTY_HOST_CACHED_BIT))
    findType(wanted);
  uint32_t heap = vk.memory.memoryTypes[request.memoryTypeIndex].heapIndex;
  if (VkDeviceSize size = vk.memory.memoryHeaps[heap].size; needs.size > size)
    return error("the device has only ", size);
  auto memory = vk.create(vk.vkAllocateMemory, request, vk.vkFreeMemory);
  CONVND_TRY(memory);

  auto allocation = std::make_shared<Allocation>(Allocation{*memory, *created});
  CONVND_TRY(
      check("bind memory", vk.vkBindBufferMemory(vk.device, created->get(),
                                                 memory->get(), 0)));
  if (isMapped)
    CONVND_TRY(check("map memory",
                     vk.vkMapMemory(vk.device, memory->get(), 0, VK_WHOLE_SIZE,
                                    0, &allocation->mapped)));
  return allocation;
}

Result<Memory> Queue::allocateAddress(int64_t bytes) {
  auto allocation = allocate(bytes, /*isMapped=*/false);
  if (allocation.failed())
    return error("cannot allocate ", bytes,
                 " bytes of device memory: ", allocation.status().message());
  uintptr_t address = nextAddress;
  nextAddress += (bytes / kBufferAlignment + 1) * kBufferAlignment;
  ranges[address] = {*allocation, getBindingBytes(bytes)};
  return Memory(reinterpret_cast<void *>(address),
                [this, address](void *) { ranges.erase(address); });
}

Result<Place> Queue::locate(const void *pointer, int64_t bytes) const {
  auto address = reinterpret_cast<uintptr_t>(pointer);
  if (auto next = ranges.upper_bound(address); next != ranges.begin()) {
    const auto &[start, range] = *std::prev(next);
    if (address - start + bytes <= uintptr_t(range.bytes))
      return Place{range.allocation, address - start};
  }
  return error("a buffer lies outside the Vulkan device's allocations");
}

Status Queue::record(std::shared_ptr<void> uses,
                     const std::function<void(VkCommandBuffer)> &commands) {
  constexpr size_t kMaxPending = 1024;
  if (inUse.size() >= kMaxPending && !isHeld)
    CONVND_TRY(flush());
  if (inUse.empty()) {
    auto info = make<VkCommandBufferBeginInfo>(
        VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO);
    CONVND_TRY(
        check("record commands", vk.vkBeginCommandBuffer(buffer, &info)));
  }
  inUse.push_back(std::move(uses));
  commands(buffer);
  return {};
}

Status Queue::flush(int times, const std::function<Status()> &after) {
  isHeld = false;
  if (inUse.empty())
    return {};
  std::vector<std::shared_ptr<void>> used = std::exchange(inUse, {});
  CONVND_TRY(check("record commands", vk.vkEndCommandBuffer(buffer)));
  auto info = make<VkSubmitInfo>(VK_STRUCTURE_TYPE_SUBMIT_INFO);
  info.commandBufferCount = 1;
  info.pCommandBuffers = &buffer;
  for (int i = 0; i < times; ++i) {
    CONVND_TRY(check("submit", vk.vkQueueSubmit(queue, 1, &info, nullptr)));
    CONVND_TRY(check("finish its work", vk.vkQueueWaitIdle(queue)));
    if (after)
      CONVND_TRY(after());
  }
  return {};
}

void Queue::awaitWrites(VkPipelineStageFlags stages) const {
  auto barrier = make<VkMemoryBarrier>(VK_STRUCTURE_TYPE_MEMORY_BARRIER);
  barrier.srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT;
  barrier.dstAccessMask =
      VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT;
  if (stages == VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT) {
    barrier.srcAccessMask = VK_ACCESS_SHADER_WRITE_BIT;
    barrier.dstAccessMask =
        VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT;
  }
  vk.vkCmdPipelineBarrier(buffer, stages, stages, 0, 1, &barrier, 0, nullptr, 0,
                          nullptr);
}
