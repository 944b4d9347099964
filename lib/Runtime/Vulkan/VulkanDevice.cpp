// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// A Vulkan device: copies through a staging buffer, and timing by timestamps.

#include "Shaders.h"

#include <algorithm>
#include <cstring>

using namespace mlir::convnd;
using namespace mlir::convnd::runtime;
using namespace mlir::convnd::runtime::vulkan;

static constexpr int64_t kStagingBytes = 16 << 20;

namespace {
class VulkanDevice : public Device {
public:
  Status open() {
    CONVND_TRY(vk.open(info));
    CONVND_TRY(queue.open());
    auto allocation = queue.allocate(kStagingBytes, /*isMapped=*/true);
    CONVND_TRY(allocation);
    staging = *allocation;
    return {};
  }

  Result<Memory> allocate(int64_t bytes) override {
    return queue.allocateAddress(bytes);
  }

  Status upload(void *device, const void *host, int64_t bytes) override {
    return forEachPiece(
        device, bytes, [&](const Place &to, int64_t done, VkDeviceSize size) {
          std::memcpy(staging->mapped, static_cast<const char *>(host) + done,
                      size);
          return copy({staging}, to, size);
        });
  }

  Status download(void *host, const void *device, int64_t bytes) override {
    return forEachPiece(
        device, bytes,
        [&](const Place &from, int64_t done, VkDeviceSize size) -> Status {
          CONVND_TRY(copy(from, {staging}, size));
          std::memcpy(static_cast<char *>(host) + done, staging->mapped, size);
          return {};
        });
  }

  /// Vulkan's own command fills only whole words.
  Status fill(void *device, uint8_t byte, int64_t bytes) override {
    std::memset(staging->mapped, byte, std::min(bytes, kStagingBytes));
    return forEachPiece(device, bytes,
                        [&](const Place &to, int64_t, VkDeviceSize size) {
                          return copy({staging}, to, size);
                        });
  }

  Result<std::unique_ptr<Module>> load(const Binary &binary) override {
    return shaders.load(binary);
  }

  Status synchronize() override { return queue.flush(); }

  /// As with a CUDA graph, one submission holds many calls.
  Result<std::vector<double>> time(const Launch &call,
                                   double sampleMs) override {
    if (vk.timestampBits == 0)
      return error("the Vulkan device has no timestamps");
    Result<std::vector<double>> trial =
        measure(call, /*calls=*/3, /*samples=*/2);
    CONVND_TRY(trial);
    double calls = sampleMs * 1e3 / std::max(trial->back(), 2.0);
    return measure(call, int(std::clamp(calls, 1.0, 1e4)), kTimingSamples);
  }

private:
  template <typename Move>
  Status forEachPiece(const void *device, int64_t bytes, Move move) {
    for (int64_t done = 0; done < bytes; done += kStagingBytes) {
      Result<Place> place = queue.locate(device, bytes);
      CONVND_TRY(place);
      place->offset += done;
      CONVND_TRY(move(*place, done, std::min(bytes - done, kStagingBytes)));
    }
    return queue.flush();
  }

  Status copy(const Place &from, const Place &to, VkDeviceSize size) {
    CONVND_TRY(queue.record(staging, [&](VkCommandBuffer commands) {
      constexpr VkPipelineStageFlags all =
          VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT;
      VkBufferCopy region = {from.offset, to.offset, size};
      queue.awaitWrites(all);
      vk.vkCmdCopyBuffer(commands, from.getBuffer(), to.getBuffer(), 1,
                         &region);
      queue.awaitWrites(all);
    }));
    return queue.flush();
  }

  /// Gives the microseconds of one call, from each of `samples` submissions.
  Result<std::vector<double>> measure(const Launch &call, int calls,
                                      int samples) {
    auto info =
        make<VkQueryPoolCreateInfo>(VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO);
    info.queryType = VK_QUERY_TYPE_TIMESTAMP;
    info.queryCount = 2;
    auto pool = vk.create(vk.vkCreateQueryPool, info, vk.vkDestroyQueryPool);
    CONVND_TRY(pool);
    auto stamp = [&](uint32_t query) {
      return queue.record(*pool, [&](VkCommandBuffer commands) {
        if (query == 0)
          vk.vkCmdResetQueryPool(commands, pool->get(), 0, 2);
        vk.vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT,
                               pool->get(), query);
      });
    };
    CONVND_TRY(queue.flush());
    queue.holdUntilFlush();
    CONVND_TRY(stamp(0));
    for (int i = 0; i < calls; ++i)
      CONVND_TRY(call());
    CONVND_TRY(stamp(1));

    std::vector<double> times;
    CONVND_TRY(queue.flush(samples, [&]() -> Status {
      std::array<uint64_t, 2> ticks = {};
      CONVND_TRY(check("read timestamps",
                       vk.vkGetQueryPoolResults(
                           vk.device, pool->get(), 0, 2, sizeof(ticks),
                           ticks.data(), sizeof(uint64_t),
                           VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT)));
      uint64_t elapsed =
          (ticks[1] - ticks[0]) & (UINT64_MAX >> (64 - vk.timestampBits));
      times.push_back(double(elapsed) * vk.limits.timestampPeriod / 1e3 /
                      calls);
      return {};
    }));
    return times;
  }

  Context vk;
  Queue queue{vk};
  Shaders shaders{queue};
  std::shared_ptr<Allocation> staging;
};
} // namespace

Result<std::unique_ptr<Device>> runtime::openVulkan() {
  auto device = std::make_unique<VulkanDevice>();
  if (Status status = device->open(); status.failed())
    return error("no Vulkan device: ", status.message());
  return device;
}
