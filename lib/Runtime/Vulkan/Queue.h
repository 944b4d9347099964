// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// A Vulkan device's buffers, and the commands that wait to be submitted.

#ifndef CONVND_LIB_RUNTIME_VULKAN_QUEUE_H
#define CONVND_LIB_RUNTIME_VULKAN_QUEUE_H

#include "Context.h"

#include <map>

namespace mlir::convnd::runtime::vulkan {

struct Allocation {
  Owned<VkDeviceMemory> memory;
  Owned<VkBuffer> buffer;
  /// Null unless the host can reach the memory.
  void *mapped = nullptr;
};

/// Where an address points.
struct Place {
  std::shared_ptr<Allocation> allocation;
  VkDeviceSize offset = 0;

  VkBuffer getBuffer() const { return allocation->buffer.get(); }
};

/// Shaders access up to 16 bytes at a time, and always read a buffer's start.
inline int64_t getBindingBytes(int64_t bytes) {
  return std::max<int64_t>((bytes + 15) / 16 * 16, 16);
}

class Queue {
public:
  explicit Queue(const Context &context) : vk(context) {}
  Status open();

  Result<std::shared_ptr<Allocation>> allocate(int64_t bytes, bool isMapped);
  /// Gives device-local memory an address that sessions can add offsets to.
  Result<Memory> allocateAddress(int64_t bytes);
  Result<Place> locate(const void *address, int64_t bytes) const;

  /// Adds commands to the open buffer, after running it if it has grown long.
  /// `uses` lives until they have run.
  Status record(std::shared_ptr<void> uses,
                const std::function<void(VkCommandBuffer)> &commands);
  /// Keeps what is recorded from now until the next flush in one submission.
  void holdUntilFlush() { isHeld = true; }
  /// Among such commands, makes later ones in `stages` wait for earlier ones.
  void awaitWrites(VkPipelineStageFlags stages) const;
  /// Runs what has been recorded `times` times, and calls `after` each time.
  Status flush(int times = 1, const std::function<Status()> &after = {});

  const Context &vk;

private:
  struct Range {
    std::shared_ptr<Allocation> allocation;
    int64_t bytes;
  };

  VkQueue queue = nullptr;
  std::map<uintptr_t, Range> ranges;
  uintptr_t nextAddress = 4096;
  std::vector<std::shared_ptr<void>> inUse;
  bool isHeld = false;
  Owned<VkCommandPool> pool;
  VkCommandBuffer buffer = nullptr;
};

} // namespace mlir::convnd::runtime::vulkan

#endif // CONVND_LIB_RUNTIME_VULKAN_QUEUE_H
