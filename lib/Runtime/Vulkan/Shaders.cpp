// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Loads SPIR-V and dispatches its entry points.

#include "Shaders.h"

#include <cstring>

using namespace mlir::convnd::runtime;
using namespace mlir::convnd::runtime::vulkan;

namespace {
struct Pipeline {
  Owned<VkDescriptorSetLayout> setLayout;
  Owned<VkPipelineLayout> layout;
  Owned<VkPipeline> handle;
};

/// The bindings of one step, in order.
struct Bindings {
  void add(VkDescriptorType type, const Place &place, int64_t bytes) {
    slots.push_back({uint32_t(slots.size()), type, 1,
                     VK_SHADER_STAGE_COMPUTE_BIT, nullptr});
    ranges.push_back({place.getBuffer(), place.offset,
                      VkDeviceSize(getBindingBytes(bytes))});
    allocations.push_back(place.allocation);
  }

  std::vector<VkDescriptorSetLayoutBinding> slots;
  std::vector<VkDescriptorBufferInfo> ranges;
  std::vector<std::shared_ptr<Allocation>> allocations;
  Owned<VkDescriptorPool> pool;
  VkDescriptorSet set = nullptr;
  /// A recorded dispatch may outlast its module.
  std::shared_ptr<Shaders::Code> code;
};
} // namespace

struct Shaders::Code {
  Owned<VkShaderModule> module;
  /// By entry point.
  std::map<std::string, Pipeline> pipelines;
};

static Status gather(Queue &queue, const Step &step, const Frame &frame,
                     Bindings &bindings) {
  const VkPhysicalDeviceLimits &limits = queue.vk.limits;
  // Shaders index with signed 32-bit integers.
  int64_t maxBytes =
      std::min<int64_t>(limits.maxStorageBufferRange, int64_t(1) << 31);
  std::vector<int64_t> scalars;
  for (const Argument &argument : step.arguments) {
    if (argument.kind == Argument::Kind::Scalar) {
      scalars.push_back(frame.sizes.values[argument.scalar]);
      continue;
    }
    int64_t bytes = frame.bytes[argument.buffer];
    if (getBindingBytes(bytes) > maxBytes)
      return error("a buffer has ", bytes,
                   " bytes, but a shader on this device can reach only ",
                   maxBytes);
    Result<Place> place = Place();
    if (bytes > 0) {
      place = queue.locate(frame.addresses[argument.buffer], bytes);
    } else {
      auto unread = queue.allocate(0, /*isMapped=*/false);
      CONVND_TRY(unread);
      place->allocation = *unread;
    }
    CONVND_TRY(place);
    bindings.add(VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, *place, bytes);
  }
  if (bindings.slots.size() > limits.maxPerStageDescriptorStorageBuffers)
    return error("it needs ", bindings.slots.size(),
                 " buffers, but the device binds only ",
                 limits.maxPerStageDescriptorStorageBuffers);
  if (scalars.empty())
    return {};
  auto bytes = int64_t(scalars.size() * sizeof(int64_t));
  auto uniform = queue.allocate(bytes, /*isMapped=*/true);
  CONVND_TRY(uniform);
  std::memcpy((*uniform)->mapped, scalars.data(), bytes);
  bindings.add(VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, {*uniform}, bytes);
  return {};
}

static Result<Pipeline> compile(const Context &vk, VkShaderModule module,
                                const Step &step, const Bindings &bindings) {
  auto setInfo = make<VkDescriptorSetLayoutCreateInfo>(
      VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO);
  setInfo.bindingCount = bindings.slots.size();
  setInfo.pBindings = bindings.slots.data();
  auto setLayout = vk.create(vk.vkCreateDescriptorSetLayout, setInfo,
                             vk.vkDestroyDescriptorSetLayout);
  CONVND_TRY(setLayout);

  VkDescriptorSetLayout only = setLayout->get();
  auto layoutInfo = make<VkPipelineLayoutCreateInfo>(
      VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO);
  layoutInfo.setLayoutCount = 1;
  layoutInfo.pSetLayouts = &only;
  auto layout = vk.create(vk.vkCreatePipelineLayout, layoutInfo,
                          vk.vkDestroyPipelineLayout);
  CONVND_TRY(layout);

  auto info = make<VkComputePipelineCreateInfo>(
      VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO);
  info.stage.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO;
  info.stage.stage = VK_SHADER_STAGE_COMPUTE_BIT;
  info.stage.module = module;
  info.stage.pName = step.kernel.c_str();
  info.layout = layout->get();
  VkPipeline handle = nullptr;
  CONVND_TRY(check("compile the shader",
                   vk.vkCreateComputePipelines(vk.device, nullptr, 1, &info,
                                               nullptr, &handle)));
  return Pipeline{*setLayout, *layout, vk.own(handle, vk.vkDestroyPipeline)};
}

static Status describe(const Context &vk, VkDescriptorSetLayout layout,
                       Bindings &bindings) {
  std::array<VkDescriptorPoolSize, 2> sizes = {
      {{VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, uint32_t(bindings.slots.size() + 1)},
       {VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, 1}}};
  auto info = make<VkDescriptorPoolCreateInfo>(
      VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO);
  info.maxSets = 1;
  info.poolSizeCount = sizes.size();
  info.pPoolSizes = sizes.data();
  auto pool =
      vk.create(vk.vkCreateDescriptorPool, info, vk.vkDestroyDescriptorPool);
  CONVND_TRY(pool);
  bindings.pool = *pool;

  auto request = make<VkDescriptorSetAllocateInfo>(
      VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO);
  request.descriptorPool = pool->get();
  request.descriptorSetCount = 1;
  request.pSetLayouts = &layout;
  CONVND_TRY(
      check("allocate bindings",
            vk.vkAllocateDescriptorSets(vk.device, &request, &bindings.set)));
  for (const VkDescriptorSetLayoutBinding &slot : bindings.slots) {
    auto write =
        make<VkWriteDescriptorSet>(VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET);
    write.dstSet = bindings.set;
    write.dstBinding = slot.binding;
    write.descriptorCount = 1;
    write.descriptorType = slot.descriptorType;
    write.pBufferInfo = &bindings.ranges[slot.binding];
    vk.vkUpdateDescriptorSets(vk.device, 1, &write, 0, nullptr);
  }
  return {};
}

static Status checkLimits(const VkPhysicalDeviceLimits &limits,
                          const Shape &grid, int64_t threads) {
  for (size_t i = 0; i < grid.size(); ++i)
    if (grid[i] > limits.maxComputeWorkGroupCount[i])
      return error("the grid ", toString(grid),
                   " is beyond the device's limit");
  uint32_t maxThreads = std::min(limits.maxComputeWorkGroupInvocations,
                                 limits.maxComputeWorkGroupSize[0]);
  if (threads > maxThreads)
    return error("a workgroup has ", threads,
                 " threads, but the device allows only ", maxThreads);
  return {};
}

namespace {
class ShaderModule : public Module {
public:
  ShaderModule(Queue &queue, std::shared_ptr<Shaders::Code> code)
      : queue(queue), code(std::move(code)) {}

  Result<Launch> prepare(const Step &step, const Frame &frame) override {
    const Context &vk = queue.vk;
    Shape grid = frame.sizes.get(step.grid);
    CONVND_TRY(checkLimits(vk.limits, grid, frame.sizes.get(step.block)[0]));
    auto bindings = std::make_shared<Bindings>();
    CONVND_TRY(gather(queue, step, frame, *bindings));
    bindings->code = code;
    Pipeline &pipeline = code->pipelines[step.kernel];
    if (!pipeline.handle) {
      Result<Pipeline> compiled =
          compile(vk, code->module.get(), step, *bindings);
      CONVND_TRY(compiled);
      pipeline = *compiled;
    }
    CONVND_TRY(describe(vk, pipeline.setLayout.get(), *bindings));

    return Launch([&queue = queue, &vk, &pipeline, bindings, grid] {
      return queue.record(bindings, [&](VkCommandBuffer commands) {
        constexpr VkPipelineBindPoint point = VK_PIPELINE_BIND_POINT_COMPUTE;
        vk.vkCmdBindPipeline(commands, point, pipeline.handle.get());
        vk.vkCmdBindDescriptorSets(commands, point, pipeline.layout.get(), 0, 1,
                                   &bindings->set, 0, nullptr);
        vk.vkCmdDispatch(commands, grid[0], grid[1], grid[2]);
        queue.awaitWrites(VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT);
      });
    });
  }

private:
  Queue &queue;
  std::shared_ptr<Shaders::Code> code;
};
} // namespace

Result<std::unique_ptr<Module>> Shaders::load(const Binary &binary) {
  if (binary.format != Binary::Format::SPIRV)
    return error("a Vulkan device runs only SPIR-V");
  for (auto entry = cache.begin(); entry != cache.end();)
    entry = entry->second.expired() ? cache.erase(entry) : std::next(entry);
  std::weak_ptr<Code> &known = cache[binary.data];
  std::shared_ptr<Code> code = known.lock();
  if (!code)
    known = code = std::make_shared<Code>();
  // A jet with nothing to compute has no module.
  if (!code->module && !binary.data.empty()) {
    auto info = make<VkShaderModuleCreateInfo>(
        VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO);
    info.codeSize = binary.data.size();
    info.pCode = reinterpret_cast<const uint32_t *>(binary.data.data());
    auto module = queue.vk.create(queue.vk.vkCreateShaderModule, info,
                                  queue.vk.vkDestroyShaderModule);
    CONVND_TRY(module);
    code->module = *module;
  }
  return std::make_unique<ShaderModule>(queue, code);
}
