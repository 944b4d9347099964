// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Registers all of ConvNd with a tool or an embedding compiler.

#include "ConvNd/Driver/Registration/Register.h"
#include "ConvNd/Analysis/Passes.h"
#include "ConvNd/Autodiff/Training/Passes.h"
#include "ConvNd/Autodiff/Vjp/Passes.h"
#include "ConvNd/Codegen/CPU/Passes.h"
#include "ConvNd/Codegen/Common/Passes.h"
#include "ConvNd/Codegen/GPU/Passes.h"
#include "ConvNd/Conversion/ConvNdToLinalg/Passes.h"
#include "ConvNd/Conversion/ConvToGemm/Passes.h"
#include "ConvNd/Conversion/QuantToConvNd/Passes.h"
#include "ConvNd/Conversion/ToConvNd/Passes.h"
#include "ConvNd/Dialect/ConvNd/IR/Attributes.h"
#include "ConvNd/Dialect/ConvNd/IR/Bufferization.h"
#include "ConvNd/Dialect/GPU/GPUOps.h"
#include "ConvNd/Dialect/Tile/TileOps.h"
#include "ConvNd/Driver/LowerConvs/Passes.h"
#include "ConvNd/Driver/Pipelines/CPUPipeline.h"
#include "ConvNd/Driver/Pipelines/FrontPipeline.h"
#include "ConvNd/Driver/Pipelines/GPUPipelines.h"
#include "ConvNd/Driver/Pipelines/ImportPipeline.h"
#include "ConvNd/Driver/Pipelines/ROCDLPipeline.h"
#include "ConvNd/Driver/Pipelines/SPIRVPipeline.h"
#include "ConvNd/Extensions/ExternalModels/ExternalModels.h"
#include "ConvNd/Extensions/TransformOps/TransformOps.h"
#include "ConvNd/Interpreter/Passes.h"
#include "ConvNd/Schedule/Passes.h"
#include "ConvNd/Target/NVVM/Passes.h"
#include "ConvNd/Target/ROCDL/Passes.h"
#include "ConvNd/Target/SPIRV/Passes.h"
#include "ConvNd/Transforms/InPlace/Passes.h"
#include "ConvNd/Transforms/Passes.h"
#include "ConvNd/Transforms/Ranges/Passes.h"
#include "mlir/InitAllDialects.h"
#include "mlir/InitAllExtensions.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/GPU/GPUToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/OpenMP/OpenMPToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/ROCDL/ROCDLToLLVMIRTranslation.h"

using namespace mlir;

void convnd::registerDialects(DialectRegistry &registry) {
  registry.insert<ConvNdDialect, ConvNdGPUDialect, tile::TileDialect>();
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

void convnd::registerDialectsAndUpstream(DialectRegistry &registry) {
  registerAllDialects(registry);
  registerAllExtensions(registry);
  registerDialects(registry);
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
  registerQuantToConvNdPasses();
  registerRangesPasses();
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
