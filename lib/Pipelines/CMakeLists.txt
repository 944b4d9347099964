convnd_library(ConvNdPipelines SOURCES
  CPUPipeline.cpp
  FrontPipeline.cpp
  GPUPipelines.cpp
  Register.cpp
  LINKS
  ConvNdAnalysis
  ConvNdCodegen
  ConvNdConvToGemm
  ConvNdGemmToAffine
  ConvNdGemmToGPU
  ConvNdGPUDialect
  ConvNdGPUToNVVM
  ConvNdImport
  ConvNdInterpreter
  ConvNdToLinalg
  ConvNdTransforms
)
