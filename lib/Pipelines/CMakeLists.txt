convnd_library(ConvNdPipelines SOURCES
  CPUPipeline.cpp
  FrontPipeline.cpp
  GPUPipelines.cpp
  ImportPipeline.cpp
  ROCDLPipeline.cpp
  SPIRVPipeline.cpp
  LINKS
  ConvNdAnalysis
  ConvNdCodegen
  ConvNdConvToGemm
  ConvNdGemmToAffine
  ConvNdGemmToGPU
  ConvNdGPUDialect
  ConvNdGPUToNVVM
  ConvNdGPUToROCDL
  ConvNdGPUToSPIRV
  ConvNdImport
  ConvNdInPlace
  ConvNdInterpreter
  ConvNdToLinalg
  ConvNdTraining
  ConvNdTransforms
  ConvNdTuning
  ConvNdVjp
)

convnd_library(ConvNdRegistration SOURCES Register.cpp
  LINKS ConvNdCompiler ConvNdLowerConvs ConvNdExternalModels ConvNdTransformOps)
