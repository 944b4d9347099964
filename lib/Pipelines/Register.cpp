// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Registers all of ConvNd with a tool or an embedding compiler.

#include "ConvNd/Pipelines/Register.h"
#include "ConvNd/Analysis/Passes.h"
#include "ConvNd/Codegen/Passes.h"
#include "ConvNd/Conversion/ConvNdToLinalg/Passes.h"
#include "ConvNd/Conversion/ConvToGemm/Passes.h"
#include "ConvNd/Conversion/GPUToNVVM/Passes.h"
#include "ConvNd/Conversion/GPUToROCDL/Passes.h"
#include "ConvNd/Conversion/GPUToSPIRV/Passes.h"
#include "ConvNd/Conversion/GemmToAffine/Passes.h"
#include "ConvNd/Conversion/GemmToGPU/Passes.h"
#include "ConvNd/Conversion/LowerConvs/Passes.h"
#include "ConvNd/Conversion/ToConvNd/Passes.h"
#include "ConvNd/Dialect/ExternalModels/ExternalModels.h"
#include "ConvNd/Dialect/GPU/GPUOps.h"
#include "ConvNd/Dialect/IR/Attributes.h"
#include "ConvNd/Dialect/IR/Bufferization.h"
#include "ConvNd/Dialect/InPlace/Passes.h"
#include "ConvNd/Dialect/Training/Passes.h"
#include "ConvNd/Dialect/TransformOps/TransformOps.h"
#include "ConvNd/Dialect/Transforms/Passes.h"
#include "ConvNd/Dialect/Vjp/Passes.h"
#include "ConvNd/Interpreter/Passes.h"
#include "ConvNd/Pipelines/CPUPipeline.h"
#include "ConvNd/Pipelines/FrontPipeline.h"
#include "ConvNd/Pipelines/GPUPipelines.h"
#include "ConvNd/Pipelines/ImportPipeline.h"
#include "ConvNd/Pipelines/ROCDLPipeline.h"
#include "ConvNd/Pipelines/SPIRVPipeline.h"
#include "ConvNd/Tuning/Passes.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/GPU/GPUToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/OpenMP/OpenMPToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/ROCDL/ROCDLToLLVMIRTranslation.h"

using namespace mlir;

void convnd::registerDialects(DialectRegistry &registry) {
  registry.insert<ConvNdDialect, ConvNdGPUDialect>();
  registerBufferizationModels(registry);
  registerLoweringBufferizationModels(registry);
  registerTilingModels(registry);
  registerTransformDialectExtension(registry);

  registerBuiltinDialectTranslation(registry);
  registerGPUDialectTranslation(registry);
  registerLLVMDialectTranslation(registry);
  registerNVVMDialectTranslation(registry);
  registerOpenMPDialectTranslation(registry);
  registerROCDLDialectTranslation(registry);
}

void convnd::registerPassesAndPipelines() {
  registerAnalysisPasses();
  registerCodegenPasses();
  registerConvNdToLinalgPasses();
  registerConvNdTransformsPasses();
  registerConvToGemmPasses();
  registerGemmToAffinePasses();
  registerGemmToGPUPasses();
  registerGPUToNVVMPasses();
  registerGPUToROCDLPasses();
  registerGPUToSPIRVPasses();
  registerInPlacePasses();
  registerInterpreterPasses();
  registerLowerConvsPasses();
  registerToConvNdPasses();
  registerTrainingPasses();
  registerTuningPasses();
  registerVjpPasses();

  registerCPUPipeline();
  registerFrontPipeline();
  registerGPUPipelines();
  registerImportPipeline();
  registerROCDLPipeline();
  registerSPIRVPipeline();
}
