// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// The two halves of the GPU back end, and the pipelines that run them.

#include "ConvNd/Pipelines/GPUPipelines.h"
#include "ConvNd/Codegen/Passes.h"
#include "ConvNd/Conversion/GPUToNVVM/Passes.h"
#include "ConvNd/Conversion/GemmToGPU/Passes.h"
#include "ConvNd/Dialect/Transforms/Passes.h"
#include "ConvNd/Pipelines/FrontPipeline.h"
#include "ConvNd/Tuning/Passes.h"
#include "mlir/Conversion/Passes.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/GPU/Transforms/Passes.h"
#include "mlir/Dialect/MemRef/Transforms/Passes.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;
using namespace mlir::convnd;

static void addKernelPasses(OpPassManager &pm,
                            const GPUPipelineOptions &options, StringRef chip) {
  pm.addPass(
      createGemmToGPU({chip.str(), options.multiprocessors, options.fastMath}));
  pm.addPass(createCSEPass());
  pm.addPass(createOutlineKernels());
  pm.addPass(createCSEPass());
}

void convnd::buildGPUKernelPipeline(OpPassManager &pm,
                                    const GPUPipelineOptions &options) {
  addKernelPasses(pm, options, options.chip);
}

static std::string getNVVMChip(const GPUPipelineOptions &options) {
  return options.chip.empty() ? kDefaultNVVMChip.str()
                              : options.chip.getValue();
}

/// The runner's name for the target that has `chip`.
static std::string getTargetName(StringRef chip) {
  GPUTarget target = GPUTarget::get(chip).value_or(GPUTarget());
  return target.computeCapability ? "cuda" : target.isAMD() ? "hip" : "vulkan";
}

static unsigned getCapability(StringRef chip) {
  return GPUTarget::get(chip).value_or(GPUTarget()).computeCapability;
}

/// The oldest PTX that has what the chip's kernels use.
static std::string getPTXFeature(StringRef chip) {
  unsigned capability = getCapability(chip);
  if (capability == 88 || capability == 110)
    return "+ptx90";
  if (capability >= 100)
    return "+ptx88";
  return capability == 90 ? "+ptx86" : "+ptx78";
}

void convnd::buildGPUToNVVMPipeline(OpPassManager &pm,
                                    const GPUPipelineOptions &options) {
  GpuNVVMAttachTargetOptions target;
  target.chip = getNVVMChip(options);
  target.features = getPTXFeature(target.chip);
  pm.addPass(createGpuNVVMAttachTarget(target));

  OpPassManager &device = pm.nest<gpu::GPUModuleOp>();
  device.addPass(createApproximateMath());
  device.addPass(createNarrowCasts({getCapability(target.chip) >= 90}));
  device.addPass(createExpandMath());
  device.addPass(createLowerAffinePass());
  device.addPass(arith::createArithExpandOpsPass());
  device.addPass(createSCFToControlFlowPass());
  device.addPass(createConvertNVGPUToNVVMPass());

  device.addPass(createConvertMathToLLVMPass());
  device.addPass(createArithToLLVMConversionPass());
  device.addPass(createGPUToNVVM());
  device.addPass(createConvertNVVMToLLVMPass());
  device.addPass(createReconcileUnrealizedCastsPass());

  GpuModuleToBinaryPassOptions binary;
  binary.compilationTarget = options.format;
  pm.addPass(createGpuModuleToBinaryPass(binary));
}

void convnd::registerGPUPipelines() {
  PassPipelineRegistration<GPUPipelineOptions>(
      "convnd-gpu-pipeline", "Compiles to launches of gpu dialect kernels",
      [](OpPassManager &pm, const GPUPipelineOptions &options) {
        buildFrontPipeline(pm);
        pm.addPass(createApplyTuning({getTargetName(options.chip), options.chip,
                                      options.multiprocessors, options.fastMath,
                                      options.tuningDatabase}));
        buildGPUKernelPipeline(pm, options);
      });
  PassPipelineRegistration<GPUPipelineOptions>(
      "convnd-nvvm-pipeline", "Compiles to launches of an NVIDIA binary",
      [](OpPassManager &pm, const GPUPipelineOptions &options) {
        buildFrontPipeline(pm);
        std::string chip = getNVVMChip(options);
        pm.addPass(
            createApplyTuning({"cuda", chip, options.multiprocessors,
                               options.fastMath, options.tuningDatabase}));
        addKernelPasses(pm, options, chip);
        buildGPUToNVVMPipeline(pm, options);
      });
}
