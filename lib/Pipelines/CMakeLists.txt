convnd_library(ConvNdPipelines SOURCES
  FrontPipeline.cpp
  Register.cpp
  LINKS
  ConvNdAnalysis
  ConvNdCodegen
  ConvNdConvToGemm
  ConvNdGPUDialect
  ConvNdToLinalg
  ConvNdTransforms
)
