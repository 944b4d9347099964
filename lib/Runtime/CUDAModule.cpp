// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Loads CUDA binaries and launches their kernels.

#include "CUDAModule.h"
#include "ConvNd/Runtime/TensorMaps.h"

#include <algorithm>
#include <cstring>
#include <limits>

namespace mlir::convnd::runtime::cuda {

namespace {
/// Narrows lists for the driver, and remembers whether all their values fit.
struct Narrower {
  /// The padding keeps a short or empty list from being a null pointer.
  template <typename T, size_t N = 5>
  std::array<T, N> get(const std::vector<ExprId> &ids) {
    std::array<T, N> result = {};
    fits &= ids.size() <= N;
    for (size_t i = 0; i < std::min(ids.size(), N); ++i) {
      int64_t value = sizes.values[ids[i]];
      result[i] = static_cast<T>(value);
      fits &= static_cast<int64_t>(result[i]) == value &&
              (value >= 0 || std::numeric_limits<T>::is_signed);
    }
    return result;
  }

  const Sizes &sizes;
  bool fits = true;
};

/// Everything that cuLaunchKernelEx points to.
struct LaunchRecord {
  LaunchConfig config = {};
  std::vector<LaunchAttribute> attributes;
  /// One slot for each argument; scalars and addresses use the first word.
  std::vector<EncodedTensorMap> slots;
  std::vector<void *> parameters;
};
} // namespace

static std::string describe(const TensorMap &map, const Sizes &sizes) {
  auto list = [&](const char *name, const std::vector<ExprId> &ids) {
    std::string text;
    for (int64_t value : sizes.get(ids))
      text += (text.empty() ? ", " + std::string(name) + " " : " ") +
              std::to_string(value);
    return text;
  };
  return "offset " + std::to_string(sizes.values[map.offsetBytes]) +
         list("extents", map.extents) + list("strides", map.strideBytes) +
         list("box", map.box) + list("element strides", map.elementStrides) +
         list("lower corner", map.lowerCorner) +
         list("upper corner", map.upperCorner) + ", swizzle " +
         std::to_string(map.swizzleBytes);
}

/// Drivers up to CUDA 13.1 set a bit that is wrong for tensors under 128 KiB,
/// where it can make Blackwell's accelerator touch memory beyond the tensor.
static Status correctSmallTensor(const Driver &driver, const TensorMap &map,
                                 const Sizes &sizes,
                                 EncodedTensorMap &encoded) {
  int version = 0;
  CONVND_TRY(driver.getVersion(&version));
  Shape extents = sizes.get(map.extents), strides = sizes.get(map.strideBytes);
  int64_t bytes = extents[0] * map.elementBytes;
  for (size_t i = 0; i < strides.size(); ++i)
    bytes += (extents[i + 1] - 1) * strides[i];
  if (version <= 13010 && bytes < (128 << 10))
    encoded.words[1] &= ~(uint64_t(1) << 21);
  return {};
}

/// A read of a slice of channels must not also fetch the channels beside it.
static int64_t getPromotionBytes(const TensorMap &map, const Sizes &sizes) {
  constexpr int64_t least = 64;
  if (map.l2PromotionBytes <= least || map.strideBytes.empty())
    return map.l2PromotionBytes;
  int64_t row = sizes.values[map.extents.front()] * map.elementBytes;
  int64_t surplus = -row & (map.l2PromotionBytes - 1);
  bool isSlice = sizes.values[map.strideBytes.front()] > row;
  return isSlice && surplus >= least ? least : map.l2PromotionBytes;
}

static Status encode(const Driver &driver, const TensorMap &map, void *buffer,
                     const Sizes &sizes, EncodedTensorMap &encoded) {
  // Only the width of an element matters to a copy, so types are unsigned.
  int type = map.elementBytes == 8 ? 4 : static_cast<int>(map.elementBytes / 2);
  // Both enumerations count doublings: of 16 bytes, and of 32.
  int swizzle = map.swizzleBytes ? __builtin_ctzll(map.swizzleBytes) - 4 : 0;
  int64_t promotionBytes = getPromotionBytes(map, sizes);
  int promotion = promotionBytes ? __builtin_ctzll(promotionBytes) - 5 : 0;
  constexpr int kNoInterleave = 0, kZeroFill = 0;

  Narrower narrow{sizes};
  auto extents = narrow.get<uint64_t>(map.extents);
  auto strides = narrow.get<uint64_t>(map.strideBytes);
  auto box = narrow.get<uint32_t>(map.box);
  auto steps = narrow.get<uint32_t>(map.elementStrides);
  auto lower = narrow.get<int>(map.lowerCorner);
  auto upper = narrow.get<int>(map.upperCorner);
  void *base = static_cast<char *>(buffer) + sizes.values[map.offsetBytes];
  auto rank = static_cast<uint32_t>(map.extents.size());

  Status status;
  if (!narrow.fits)
    status = error("a value is out of range");
  else if (map.lowerCorner.empty())
    status = driver.encodeTiled(&encoded, type, rank, base, extents.data(),
                                strides.data(), box.data(), steps.data(),
                                kNoInterleave, swizzle, promotion, kZeroFill);
  else
    status = driver.encodeIm2col(&encoded, type, rank, base, extents.data(),
                                 strides.data(), lower.data(), upper.data(),
                                 box[0], box[1], steps.data(), kNoInterleave,
                                 swizzle, promotion, kZeroFill);
  if (status.failed())
    return error(status.message(), ", for the tensor map with ",
                 describe(map, sizes));
  return correctSmallTensor(driver, map, sizes, encoded);
}

static Status packArguments(const Driver &driver, const Step &step,
                            const Frame &frame, LaunchRecord &record) {
  record.slots.resize(step.arguments.size());
  for (const Argument &argument : step.arguments) {
    EncodedTensorMap &slot = record.slots[record.parameters.size()];
    record.parameters.push_back(&slot);
    if (argument.kind == Argument::Kind::Scalar)
      slot.words[0] = frame.sizes.values[argument.scalar];
    else if (argument.kind == Argument::Kind::Buffer)
      slot.words[0] =
          reinterpret_cast<uintptr_t>(frame.addresses[argument.buffer]);
    else
      CONVND_TRY(encode(driver, argument.map, frame.addresses[argument.buffer],
                        frame.sizes, slot));
  }
  return {};
}

static Status configure(const Step &step, const Sizes &sizes,
                        LaunchRecord &record) {
  Narrower narrow{sizes};
  LaunchConfig &config = record.config;
  config.grid = narrow.get<unsigned, 3>(step.grid);
  config.block = narrow.get<unsigned, 3>(step.block);
  if (step.sharedBytes)
    config.sharedBytes = narrow.get<unsigned, 1>({*step.sharedBytes})[0];
  if (!step.cluster.empty())
    record.attributes.push_back({LaunchAttribute::ClusterDimension,
                                 narrow.get<unsigned, 16>(step.cluster)});
  if (step.overlapsPrevious)
    record.attributes.push_back(
        {LaunchAttribute::ProgrammaticStreamSerialization, {1}});
  config.attributes = record.attributes.data();
  config.numAttributes = record.attributes.size();

  constexpr unsigned kMaxGridX = INT32_MAX, kMaxGridYZ = UINT16_MAX;
  if (!narrow.fits || config.grid[0] > kMaxGridX ||
      std::max(config.grid[1], config.grid[2]) > kMaxGridYZ)
    return error("the grid ", toString(sizes.get(step.grid)),
                 " is beyond CUDA's limit of ",
                 toString({kMaxGridX, kMaxGridYZ, kMaxGridYZ}));
  return {};
}

namespace {
class CUDAModule : public Module {
public:
  CUDAModule(const Queue &queue, Handle module)
      : queue(queue), driver(*queue.driver), module(module) {}
  ~CUDAModule() override {
    if (Visit visit(queue); !visit.status.failed())
      (void)driver.unloadModule(module);
  }

  Result<Launch> prepare(const Step &step, const Frame &frame) override {
    Handle function = nullptr;
    auto record = std::make_shared<LaunchRecord>();
    Visit visit(queue);
    CONVND_TRY(visit.status);
    CONVND_TRY(driver.getFunction(&function, module, step.kernel.c_str()));
    CONVND_TRY(configure(step, frame.sizes, *record));
    CONVND_TRY(packArguments(driver, step, frame, *record));
    CONVND_TRY(raiseLimits(function, *record));
    bool overlaps = step.overlapsPrevious;
    return Launch([&queue = queue, function, record, overlaps]() -> Status {
      Visit visit(queue);
      CONVND_TRY(visit.status);
      LaunchConfig config = record->config;
      config.stream = queue.stream;
      // The attribute that allows the overlap is the last.
      if (std::exchange(queue.isFenced, false) && overlaps)
        --config.numAttributes;
      return queue.driver->launch(&config, function, record->parameters.data(),
                                  nullptr);
    });
  }

  std::optional<KernelResources>
  getResources(const std::string &kernel) override {
    Handle function = nullptr;
    KernelResources resources;
    if (Visit visit(queue);
        visit.status.failed() ||
        driver.getFunction(&function, module, kernel.c_str()).failed() ||
        driver.getFunctionAttribute(&resources.registers, Registers, function)
            .failed() ||
        driver.getFunctionAttribute(&resources.localBytes, LocalBytes, function)
            .failed())
      return std::nullopt;
    return resources;
  }

private:
  /// Limits only ever rise, since other steps may launch the same function.
  Status raiseLimits(Handle function, const LaunchRecord &record) const {
    constexpr unsigned kPortableClusterSize = 8;
    for (const auto &[id, value] : record.attributes)
      if (id == LaunchAttribute::ClusterDimension &&
          value[0] * value[1] * value[2] > kPortableClusterSize)
        CONVND_TRY(
            driver.setFunctionAttribute(function, NonPortableClusterSize, 1));
    int limit = 0, wanted = static_cast<int>(record.config.sharedBytes);
    CONVND_TRY(
        driver.getFunctionAttribute(&limit, MaxDynamicSharedBytes, function));
    if (wanted <= limit)
      return {};
    Status status =
        driver.setFunctionAttribute(function, MaxDynamicSharedBytes, wanted);
    if (status.failed())
      return error("the device cannot give a block ", wanted,
                   " bytes of shared memory: ", status.message());
    return {};
  }

  const Queue &queue;
  const Driver &driver;
  Handle module;
};
} // namespace

Result<std::unique_ptr<Module>> loadModule(const Queue &queue,
                                           const Binary &binary) {
  if (binary.format != Binary::Format::PTX &&
      binary.format != Binary::Format::Cubin)
    return error("a CUDA device runs only PTX and cubins");
  std::array<char, 4096> log = {};
  std::array options = {ErrorLog, ErrorLogBytes};
  // The driver takes an integer option in place of a pointer.
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  std::array<void *, 2> values = {log.data(),
                                  reinterpret_cast<void *>(log.size() - 1)};
  Handle module = nullptr;
  Visit visit(queue);
  CONVND_TRY(visit.status);
  Status status =
      queue.driver->loadModule(&module, binary.data.c_str(), options.size(),
                               options.data(), values.data());
  if (status.failed())
    return error(status.message(), log[0] ? "\n" : "", log.data());
  return std::make_unique<CUDAModule>(queue, module);
}

} // namespace mlir::convnd::runtime::cuda

namespace mlir::convnd::runtime {

Result<TensorMapBytes> encodeTensorMap(const TensorMap &map, void *buffer,
                                       const Sizes &sizes) {
  Result<const cuda::Driver *> driver = cuda::Driver::get();
  CONVND_TRY(driver);
  cuda::Queue queue{*driver};
  CONVND_TRY(queue.driver->getContext(&queue.context));
  if (!queue.context)
    CONVND_TRY(queue.driver->retainContext(&queue.context, /*device=*/0));
  cuda::Visit visit(queue);
  CONVND_TRY(visit.status);
  cuda::EncodedTensorMap encoded = {};
  CONVND_TRY(cuda::encode(**driver, map, buffer, sizes, encoded));
  TensorMapBytes bytes;
  std::memcpy(bytes.data(), &encoded, sizeof(bytes));
  return bytes;
}

} // namespace mlir::convnd::runtime
