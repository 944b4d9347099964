convnd_library(ConvNdPipelines SOURCES
  CPUPipeline.cpp
  FrontPipeline.cpp
  Register.cpp
  LINKS
  ConvNdAnalysis
  ConvNdCodegen
  ConvNdConvToGemm
  ConvNdGemmToAffine
  ConvNdGPUDialect
  ConvNdToLinalg
  ConvNdTransforms
)
