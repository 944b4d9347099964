// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// The table of targets.

#include "Targets.h"

#include "ConvNd/Dialect/ConvNd/IR/Ops.h"
#include "Machines.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"

using namespace mlir;
using namespace mlir::convnd;
using runtime::Result;

namespace {
struct Target {
  StringLiteral name;
  decltype(&createCPUBackend) createBackend;
  decltype(&openLinkingCPU) openDevice;
};
} // namespace

static constexpr Target kTargets[] = {
    {"cpu", createCPUBackend, openLinkingCPU},
    {"cuda", createCUDABackend,
     [](const DeviceOptions &options) {
       return runtime::openCUDA(options.number);
     }},
    {"hip", createHIPBackend,
     [](const DeviceOptions &options) {
       return runtime::openHIP(options.number);
     }},
    {"simulator", createSimulatorBackend, openSimulator},
    {"vulkan", createVulkanBackend,
     [](const DeviceOptions &) { return runtime::openVulkan(); }},
};

static Result<const Target *> findTarget(StringRef name) {
  initializeMachines();
  std::string names;
  for (const Target &target : kTargets) {
    if (target.name == name)
      return &target;
    names += (names.empty() ? "" : ", ") + target.name.str();
  }
  return runtime::error("no back end for the target '", name,
                        "'; there are: ", names,
                        "; interpreter runs without one");
}

Result<std::unique_ptr<runtime::Device>>
convnd::openDevice(StringRef target, const DeviceOptions &options) {
  Result<const Target *> found = findTarget(target);
  CONVND_TRY(found);
  return (*found)->openDevice(options);
}

Result<std::unique_ptr<Backend>>
Backend::create(const TargetOptions &options,
                const runtime::DeviceInfo *device) {
  Result<const Target *> found = findTarget(options.target);
  CONVND_TRY(found);
  return (*found)->createBackend(options, device);
}

llvm::Error Backend::checkSchedule(ImplicitGemmOp op,
                                   ScheduleAttr schedule) const {
  if (llvm::is_contained(listSchedules(op), schedule))
    return llvm::Error::success();
  return llvm::createStringError("the back end does not list it");
}

FailureOr<StringRef> convnd::getDeviceCode(ModuleOp module) {
  auto binaries = module.getOps<gpu::BinaryOp>();
  if (!llvm::hasSingleElement(binaries))
    return module.emitError("lowering did not leave one gpu.binary");
  return cast<gpu::ObjectAttr>((*binaries.begin()).getObjects()[0])
      .getObject()
      .getValue();
}
