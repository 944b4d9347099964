// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// An AMD GPU, through HIP.

#include "ConvNd/Runtime/Device.h"
#include "HIPLibrary.h"
#include "Timing.h"

#include <algorithm>

namespace mlir::convnd::runtime {
namespace hip {

namespace {
/// A device and the stream that work goes to.
struct Queue {
  const Library &hip;
  int device = 0;
  Handle stream = nullptr;
};

/// Makes a queue's device current for a scope, and then the caller's again.
/// Even a call that names its stream needs this: each device has a null one.
class Visit {
public:
  explicit Visit(const Queue &queue) : queue(queue) {
    status = queue.hip.getDevice(&home);
    if (!status.failed() && home != queue.device)
      status = queue.hip.setDevice(queue.device);
  }
  Visit(const Visit &) = delete;
  Visit &operator=(const Visit &) = delete;
  ~Visit() {
    if (!status.failed() && home != queue.device)
      (void)queue.hip.setDevice(home);
  }

  Status status;

private:
  const Queue &queue;
  int home = 0;
};
} // namespace

/// Makes a HIP object, which `destroy` ends with its last owner.
template <typename Create, typename Destroy, typename... Arguments>
static Result<std::shared_ptr<void>>
make(const Queue &queue, const Create &create, const Destroy &destroy,
     Arguments... arguments) {
  Handle handle = nullptr;
  Visit visit(queue);
  CONVND_TRY(visit.status);
  CONVND_TRY(create(&handle, arguments...));
  return std::shared_ptr<void>(handle, [queue, &destroy](Handle owned) {
    Visit visit(queue);
    (void)destroy(owned);
  });
}

namespace {
class HIPModule : public Module {
public:
  HIPModule(const Queue &queue, std::shared_ptr<void> module)
      : queue(queue), module(std::move(module)) {}

  Result<Launch> prepare(const Step &step, const Frame &frame) override {
    Handle function = nullptr;
    Visit visit(queue);
    CONVND_TRY(visit.status);
    CONVND_TRY(
        queue.hip.getFunction(&function, module.get(), step.kernel.c_str()));
    Shape grid = frame.sizes.get(step.grid),
          block = frame.sizes.get(step.block);
    for (size_t i = 0; i < grid.size(); ++i)
      if (grid[i] > UINT32_MAX / block[i])
        return error("the grid ", toString(grid), " of blocks ",
                     toString(block), " is beyond HIP's limit of ", UINT32_MAX,
                     " threads each way");
    int64_t sharedBytes =
        step.sharedBytes ? frame.sizes.values[*step.sharedBytes] : 0;
    return Launch(
        [=, &queue = queue, words = frame.getWords(step)]() mutable -> Status {
          std::vector<void *> parameters;
          parameters.reserve(words.size());
          for (int64_t &word : words)
            parameters.push_back(&word);
          Visit visit(queue);
          CONVND_TRY(visit.status);
          return queue.hip.launch(function, grid[0], grid[1], grid[2], block[0],
                                  block[1], block[2], sharedBytes, queue.stream,
                                  parameters.data(), nullptr);
        });
  }

  std::optional<KernelResources>
  getResources(const std::string &kernel) override {
    Handle function = nullptr;
    KernelResources used;
    const Library &hip = queue.hip;
    if (Visit visit(queue);
        hip.getFunction(&function, module.get(), kernel.c_str()).failed() ||
        hip.getFunctionAttribute(&used.registers, Registers, function)
            .failed() ||
        hip.getFunctionAttribute(&used.localBytes, LocalBytes, function)
            .failed())
      return std::nullopt;
    return used;
  }

private:
  const Queue &queue;
  std::shared_ptr<void> module;
};

class HIPDevice : public Device {
public:
  explicit HIPDevice(const Library &hip) : hip(hip), queue{hip} {}

  Status open(std::optional<int> number) {
    Properties properties = {};
    CONVND_TRY(hip.getDevice(&queue.device));
    queue.device = number.value_or(queue.device);
    CONVND_TRY(hip.getProperties(&properties, queue.device));
    std::string architecture = properties.architecture.data();
    info.name = properties.name.data();
    info.chip = architecture.substr(0, architecture.find(':'));
    // On RDNA, HIP counts workgroup processors: pairs of compute units.
    bool isRDNA = info.chip.rfind("gfx1", 0) == 0;
    info.multiprocessors = properties.multiprocessors * (isRDNA ? 2L : 1L);
    info.alignment = 16;
    info.launchSeconds = kShortestCallMs / 1e3;
    info.cyclesPerSecond = properties.clockKHz * 1e3;
    info.bytesPerSecond =
        2e3 * properties.memoryClockKHz * properties.memoryBusBits / 8;

    auto stream = make(queue, hip.createStream, hip.destroyStream);
    CONVND_TRY(stream);
    ownStream = *stream;
    queue.stream = ownStream.get();
    return {};
  }

  Result<Memory> allocate(int64_t bytes) override {
    Result<Memory> memory =
        make(queue, hip.allocate, hip.free, std::max<int64_t>(bytes, 1));
    if (memory.failed())
      return error("cannot allocate ", bytes,
                   " bytes of device memory: ", memory.status().message());
    return memory;
  }

  Status upload(void *device, const void *host, int64_t bytes) override {
    return transfer(hip.upload, device, host, bytes);
  }
  Status download(void *host, const void *device, int64_t bytes) override {
    return transfer(hip.download, host, device, bytes);
  }
  Status fill(void *device, uint8_t byte, int64_t bytes) override {
    return transfer(hip.fill, device, byte, bytes);
  }

  Result<std::unique_ptr<Module>> load(const Binary &binary) override {
    if (binary.format != Binary::Format::HSACO)
      return error("a HIP device runs only code objects");
    // An op on empty tensors has no kernels.
    if (binary.data.empty())
      return std::make_unique<HIPModule>(queue, nullptr);
    auto module =
        make(queue, hip.loadModule, hip.unloadModule, binary.data.data());
    CONVND_TRY(module);
    return std::make_unique<HIPModule>(queue, *module);
  }

  void useStream(void *stream) override { queue.stream = stream; }
  Status synchronize() override {
    Visit visit(queue);
    CONVND_TRY(visit.status);
    return hip.synchronize(queue.stream);
  }

  Result<std::vector<double>> time(const Launch &call,
                                   double sampleMs) override {
    Visit visit(queue);
    CONVND_TRY(visit.status);
    CONVND_TRY(call());
    Result<double> trialMs = measureMs(call, 1);
    CONVND_TRY(trialMs);
    int calls = countCalls(sampleMs, *trialMs);
    std::vector<double> samples(kTimingSamples);
    for (double &sample : samples) {
      Result<double> ms = measureMs(call, calls);
      CONVND_TRY(ms);
      sample = *ms * 1e3 / calls;
    }
    return samples;
  }

private:
  template <typename Transfer, typename Source>
  Status transfer(const Transfer &function, void *to, Source from,
                  int64_t bytes) {
    Visit visit(queue);
    CONVND_TRY(visit.status);
    if (bytes)
      CONVND_TRY(function(to, from, bytes, queue.stream));
    return hip.synchronize(queue.stream);
  }

  Result<double> measureMs(const Launch &call, int calls) {
    auto start = make(queue, hip.createEvent, hip.destroyEvent);
    auto end = make(queue, hip.createEvent, hip.destroyEvent);
    CONVND_TRY(start);
    CONVND_TRY(end);
    CONVND_TRY(hip.recordEvent(start->get(), queue.stream));
    for (int i = 0; i < calls; ++i)
      CONVND_TRY(call());
    CONVND_TRY(hip.recordEvent(end->get(), queue.stream));
    CONVND_TRY(hip.synchronize(queue.stream));
    float ms = 0;
    CONVND_TRY(hip.getElapsedMs(&ms, start->get(), end->get()));
    return ms;
  }

  const Library &hip;
  Queue queue;
  std::shared_ptr<void> ownStream;
};
} // namespace
} // namespace hip

Result<std::unique_ptr<Device>> openHIP(std::optional<int> number) {
  Result<const hip::Library *> library = hip::Library::get();
  if (library.failed())
    return error("no HIP device: ", library.status().message());
  auto device = std::make_unique<hip::HIPDevice>(**library);
  if (Status status = device->open(number); status.failed())
    return error("no HIP device", number ? " " + std::to_string(*number) : "",
                 ": ", status.message());
  return device;
}

std::optional<int> getCurrentHIPDevice() {
  Result<const hip::Library *> library = hip::Library::get();
  int device = 0;
  if (library.failed() || (*library)->getDevice(&device).failed())
    return std::nullopt;
  return device;
}

} // namespace mlir::convnd::runtime
