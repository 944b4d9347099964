// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Lowers GPU kernels to optimised LLVM IR, and compiles that for the host.

#include "Targets.h"

#include "ConvNd/Codegen/GPU/GPUTarget.h"
#include "ConvNd/Dialect/ConvNd/IR/Ops.h"
#include "ConvNd/Driver/Pipelines/ROCDLPipeline.h"
#include "ConvNd/Simulator/Simulator.h"
#include "ObjectCode.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/Module.h"
#include "llvm/Target/TargetMachine.h"

using namespace mlir;
using namespace mlir::convnd;
using runtime::Binary;
using runtime::Result;

namespace {
class SimulatorBackend : public Backend {
public:
  SimulatorBackend(std::unique_ptr<Backend> simulated, GPUTarget gpu,
                   CPUTarget host)
      : Backend(simulated->getOptions()), simulated(std::move(simulated)),
        gpu(gpu), host(std::move(host)) {
    pipeline.chip = options.chip;
    pipeline.format = "llvm";
  }

  std::string getVariant() const override {
    return host.triple + " " + host.features;
  }

  SmallVector<ScheduleAttr> listSchedules(ImplicitGemmOp op) const override {
    return simulated->listSchedules(op);
  }
  llvm::Error checkSchedule(ImplicitGemmOp op,
                            ScheduleAttr schedule) const override {
    return simulated->checkSchedule(op, schedule);
  }

  double getOperationsPerCycle(Type type) const override {
    return simulated->getOperationsPerCycle(type);
  }

  void buildHostPipeline(OpPassManager &pm) const override {
    simulated->buildHostPipeline(pm);
  }
  void buildKernelPipeline(OpPassManager &pm) const override {
    simulated->buildKernelPipeline(pm);
  }

  void buildLoweringPipeline(OpPassManager &pm) const override {
    (gpu.isAMD() ? buildGPUToROCDLPipeline : buildGPUToNVVMPipeline)(pm,
                                                                     pipeline);
  }

  FailureOr<Binary> emitBinary(ModuleOp module,
                               ArrayRef<std::string> kernels) const override {
    FailureOr<StringRef> bitcode =
        kernels.empty() ? StringRef() : getDeviceCode(module);
    if (failed(bitcode))
      return failure();
    Result<std::string> object = compileForHost(*bitcode, kernels);
    if (object.failed())
      return emitError(module.getLoc(), object.status().message());
    return Binary{Binary::Format::Object, std::move(*object)};
  }

private:
  Result<std::string> compileForHost(StringRef bitcode,
                                     ArrayRef<std::string> kernels) const {
    llvm::LLVMContext context;
    auto code = std::make_unique<llvm::Module>("kernels", context);
    if (!bitcode.empty())
      if (llvm::Error failure =
              llvm::parseBitcodeFile({bitcode, "kernels"}, context)
                  .moveInto(code))
        return runtime::error(toString(std::move(failure)));
    std::unique_ptr<llvm::TargetMachine> machine = createMachine(host);
    // Kernels are long and are run once.
    machine->setOptLevel(llvm::CodeGenOptLevel::None);
    code->setTargetTriple(machine->getTargetTriple());
    code->setDataLayout(machine->createDataLayout());
    CONVND_TRY(simulator::replaceDeviceFeatures(*code));
    for (const std::string &name : kernels) {
      llvm::Function *kernel = code->getFunction(name);
      packArguments(*kernel);
      simulator::launchAsGrid(*code->getFunction(name), kernel->arg_size(),
                              gpu.warpSize);
    }
    return emitObjectCode(*code, *machine);
  }

  std::unique_ptr<Backend> simulated;
  GPUTarget gpu;
  CPUTarget host;
  GPUPipelineOptions pipeline;
};
} // namespace

Result<std::unique_ptr<Backend>>
convnd::createSimulatorBackend(const TargetOptions &given,
                               const runtime::DeviceInfo *) {
  TargetOptions options = given;
  if (options.format)
    return runtime::error(
        "the simulator emits nothing; use the hip or cuda target");
  if (options.chip.empty())
    options.chip = kDefaultAMDChip;
  std::optional<GPUTarget> gpu = GPUTarget::get(options.chip);
  if (!gpu)
    return runtime::error("cannot simulate the chip '", options.chip,
                          "'; expected ", GPUTarget::listAMDChips(),
                          ", or NVIDIA's from sm_70 on");
  llvm::Expected<CPUTarget> host = CPUTarget::get("");
  if (!host)
    return runtime::error(toString(host.takeError()));
  auto simulated =
      (gpu->isAMD() ? createHIPBackend : createCUDABackend)(options, nullptr);
  CONVND_TRY(simulated);
  return std::make_unique<SimulatorBackend>(std::move(*simulated), *gpu, *host);
}
