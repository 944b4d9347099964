// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// A Vulkan device with the features that shaders use, opened at run time.

#include "Context.h"

#include <algorithm>
#include <cstring>
#include <dlfcn.h>
#include <optional>

using namespace mlir::convnd::runtime;
using namespace mlir::convnd::runtime::vulkan;

// VK_KHR_cooperative_matrix is newer than Debian 12's headers. Its features
// have the layout of NVIDIA's earlier extension.
static constexpr const char *kMatrixExtension = "VK_KHR_cooperative_matrix";
static constexpr auto kMatrixFeaturesType = VkStructureType(1000506000);
static constexpr auto kMatrixShapeType = VkStructureType(1000506001);
using MatrixFeatures = VkPhysicalDeviceCooperativeMatrixFeaturesNV;

namespace {
struct MatrixShape {
  enum : uint32_t { F16 = 0, F32 = 1, Subgroup = 3 };
  VkStructureType sType = kMatrixShapeType;
  void *pNext = nullptr;
  /// M, N, K, the types of A, B, C and the result, saturation and scope.
  std::array<uint32_t, 9> fields = {};
};
} // namespace

Status vulkan::check(const char *action, VkResult result) {
  if (result >= VK_SUCCESS)
    return {};
  const char *cause = "";
  if (result >= VK_ERROR_OUT_OF_DEVICE_MEMORY)
    cause = "out of memory, ";
  else if (result == VK_ERROR_DEVICE_LOST)
    cause = "the device is lost, ";
  else if (result == VK_ERROR_INCOMPATIBLE_DRIVER)
    cause = "no driver, ";
  return error("Vulkan cannot ", action, " (", cause, "VkResult ", int(result),
               ")");
}

/// Calls one of the functions that first count and then fill a list.
template <typename T, typename Function, typename... Args>
static std::vector<T> list(Function function, Args... args) {
  uint32_t count = 0;
  (void)function(args..., &count, nullptr);
  std::vector<T> items(count);
  (void)function(args..., &count, items.data());
  return items;
}

Context::~Context() {
  if (device)
    vkDestroyDevice(device, nullptr);
  if (instance)
    vkDestroyInstance(instance, nullptr);
}

Status Context::open(DeviceInfo &info) {
  CONVND_TRY(createInstance());
  CONVND_TRY(chooseDevice());
  return createDevice(info);
}

Status Context::createInstance() {
  // Drivers leave threads behind, so the library stays open.
  void *library = dlopen("libvulkan.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library)
    find = reinterpret_cast<PFN_vkGetInstanceProcAddr>(
        dlsym(library, "vkGetInstanceProcAddr"));
  if (!find)
    return error("cannot open the Vulkan loader: ", dlerror());
  auto application =
      make<VkApplicationInfo>(VK_STRUCTURE_TYPE_APPLICATION_INFO);
  application.pEngineName = "ConvNd";
  application.apiVersion = VK_API_VERSION_1_3;
  auto info =
      make<VkInstanceCreateInfo>(VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO);
  info.pApplicationInfo = &application;
  auto createInstance =
      reinterpret_cast<PFN_vkCreateInstance>(find(nullptr, "vkCreateInstance"));
  CONVND_TRY(check("start", createInstance(&info, nullptr, &instance)));
#define CONVND_FIND(name)                                                      \
  vk##name = reinterpret_cast<PFN_vk##name>(find(instance, "vk" #name));
  CONVND_VULKAN_FUNCTIONS(CONVND_FIND)
#undef CONVND_FIND
  return {};
}

/// Prefers a family without graphics, on which NVIDIA gives a multiprocessor's
/// workgroups twice the shared memory.
static std::optional<uint32_t>
chooseQueueFamily(const std::vector<VkQueueFamilyProperties> &families) {
  for (VkQueueFlags unwanted : {VkQueueFlags(VK_QUEUE_GRAPHICS_BIT), 0u})
    for (uint32_t i = 0; i < families.size(); ++i)
      if ((families[i].queueFlags & VK_QUEUE_COMPUTE_BIT) &&
          !(families[i].queueFlags & unwanted))
        return i;
  return std::nullopt;
}

Status Context::chooseDevice() {
  std::vector<VkPhysicalDevice> all =
      list<VkPhysicalDevice>(vkEnumeratePhysicalDevices, instance);
  for (VkPhysicalDeviceType kind :
       {VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU,
        VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU,
        VK_PHYSICAL_DEVICE_TYPE_VIRTUAL_GPU, VK_PHYSICAL_DEVICE_TYPE_OTHER,
        VK_PHYSICAL_DEVICE_TYPE_CPU}) {
    for (VkPhysicalDevice candidate : all) {
      VkPhysicalDeviceProperties properties;
      vkGetPhysicalDeviceProperties(candidate, &properties);
      if (properties.deviceType != kind ||
          properties.apiVersion < VK_API_VERSION_1_2)
        continue;
      auto families = list<VkQueueFamilyProperties>(
          vkGetPhysicalDeviceQueueFamilyProperties, candidate);
      std::optional<uint32_t> family = chooseQueueFamily(families);
      if (!family)
        continue;
      physical = candidate;
      queueFamily = *family;
      limits = properties.limits;
      timestampBits = families[queueFamily].timestampValidBits;
      vkGetPhysicalDeviceMemoryProperties(physical, &memory);
      return {};
    }
  }
  return error("none of the loader's ", all.size(),
               " devices has Vulkan 1.2 and a compute queue");
}

bool Context::hasExtension(const char *name) const {
  auto all = list<VkExtensionProperties>(vkEnumerateDeviceExtensionProperties,
                                         physical, nullptr);
  return std::any_of(all.begin(), all.end(), [&](const auto &extension) {
    return std::strcmp(extension.extensionName, name) == 0;
  });
}

bool Context::hasMatrixShape() const {
  using S = MatrixShape;
  auto getShapes =
      reinterpret_cast<VkResult (*)(VkPhysicalDevice, uint32_t *, S *)>(
          find(instance, "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR"));
  if (!getShapes || !hasExtension(kMatrixExtension))
    return false;
  constexpr decltype(S::fields) wanted = {
      16, 16, 16, S::F16, S::F16, S::F32, S::F32, 0, S::Subgroup};
  std::vector<S> all = list<S>(getShapes, physical);
  return std::any_of(all.begin(), all.end(),
                     [&](const S &shape) { return shape.fields == wanted; });
}

namespace {
/// Links `next` into the chain that starts at `head`.
template <typename Head, typename Next>
void chain(Head &head, Next &next) {
  next.pNext = std::exchange(head.pNext, &next);
}

struct Properties {
  Properties(const Context &context, VkPhysicalDevice physical,
             bool countsMultiprocessors) {
    context.vkGetPhysicalDeviceProperties(physical, &core.properties);
    chain(core, v11);
    chain(core, v12);
    if (core.properties.apiVersion >= VK_API_VERSION_1_3)
      chain(core, v13);
    if (countsMultiprocessors)
      chain(core, nvidia);
    context.vkGetPhysicalDeviceProperties2(physical, &core);
  }

  VkPhysicalDeviceProperties2 core =
      make<decltype(core)>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2);
  VkPhysicalDeviceVulkan11Properties v11 = make<decltype(v11)>(
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES);
  VkPhysicalDeviceVulkan12Properties v12 = make<decltype(v12)>(
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES);
  VkPhysicalDeviceVulkan13Properties v13 = make<decltype(v13)>(
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_PROPERTIES);
  VkPhysicalDeviceShaderSMBuiltinsPropertiesNV nvidia = make<decltype(nvidia)>(
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV);
};

struct Features {
  explicit Features(bool withMatrices) {
    chain(core, v11);
    chain(core, v12);
    if (withMatrices)
      chain(core, matrices);
  }

  /// Takes the features that shaders use, since others can cost time.
  void adopt(const Features &all) {
    core.features.shaderInt16 = all.core.features.shaderInt16;
    core.features.shaderInt64 = all.core.features.shaderInt64;
    core.features.shaderFloat64 = all.core.features.shaderFloat64;
    v11.storageBuffer16BitAccess = all.v11.storageBuffer16BitAccess;
    v12.storageBuffer8BitAccess = all.v12.storageBuffer8BitAccess;
    v12.shaderInt8 = all.v12.shaderInt8;
    v12.shaderFloat16 = all.v12.shaderFloat16;
    matrices.cooperativeMatrix = all.matrices.cooperativeMatrix;
    v12.vulkanMemoryModel =
        all.v12.vulkanMemoryModel && matrices.cooperativeMatrix;
    v12.vulkanMemoryModelDeviceScope =
        all.v12.vulkanMemoryModelDeviceScope && v12.vulkanMemoryModel;
  }

  VkPhysicalDeviceFeatures2 core =
      make<decltype(core)>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2);
  VkPhysicalDeviceVulkan11Features v11 = make<decltype(v11)>(
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES);
  VkPhysicalDeviceVulkan12Features v12 = make<decltype(v12)>(
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES);
  MatrixFeatures matrices = make<MatrixFeatures>(kMatrixFeaturesType);
};
} // namespace

/// Spells a device as the compiler's ShaderTarget reads it.
static std::string spellChip(const Features &has, const Properties &is) {
  const VkPhysicalDeviceFeatures &core = has.core.features;
  bool narrow = core.shaderInt16 && has.v11.storageBuffer16BitAccess &&
                has.v12.shaderInt8 && has.v12.storageBuffer8BitAccess;
  bool f16 = has.v12.shaderFloat16 && is.v12.shaderRoundingModeRTEFloat16;
  bool ieee = is.v12.shaderSignedZeroInfNanPreserveFloat16 &&
              is.v12.shaderSignedZeroInfNanPreserveFloat32 &&
              is.v12.shaderSignedZeroInfNanPreserveFloat64;
  std::string chip = "generic";
  for (auto [name, isPresent] :
       {std::pair<const char *, bool>("+i64", core.shaderInt64),
        {"+f64", core.shaderFloat64},
        {"+narrow", narrow},
        {"+f16", f16},
        {"+ieee", ieee},
        {"+coop", narrow && f16 && has.v12.vulkanMemoryModel}})
    chip += isPresent ? name : "";
  return chip + "+shared" +
         std::to_string(is.core.properties.limits.maxComputeSharedMemorySize >>
                        10);
}

Status Context::createDevice(DeviceInfo &info) {
  Properties properties(*this, physical,
                        hasExtension(VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME));
  bool withMatrices = properties.v13.minSubgroupSize == 32 &&
                      properties.v13.maxSubgroupSize == 32 && hasMatrixShape();
  Features offered(withMatrices), enabled(withMatrices);
  vkGetPhysicalDeviceFeatures2(physical, &offered.core);
  enabled.adopt(offered);
  info.name = properties.core.properties.deviceName;
  info.chip = spellChip(enabled, properties);
  info.multiprocessors = int(properties.nvidia.shaderSMCount);
  info.alignment =
      std::max<int64_t>(limits.minStorageBufferOffsetAlignment, 16);
  maxBufferBytes = properties.v11.maxMemoryAllocationSize;
  // Vulkan 1.2 does not give this limit.
  if (properties.v13.maxBufferSize)
    maxBufferBytes = std::min(maxBufferBytes, properties.v13.maxBufferSize);

  float priority = 1;
  auto queue =
      make<VkDeviceQueueCreateInfo>(VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO);
  queue.queueFamilyIndex = queueFamily;
  queue.queueCount = 1;
  queue.pQueuePriorities = &priority;
  auto request = make<VkDeviceCreateInfo>(VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO);
  request.pNext = &enabled.core;
  request.queueCreateInfoCount = 1;
  request.pQueueCreateInfos = &queue;
  request.enabledExtensionCount = withMatrices;
  request.ppEnabledExtensionNames = &kMatrixExtension;
  return check("open the device",
               vkCreateDevice(physical, &request, nullptr, &device));
}
