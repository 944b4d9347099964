convnd_library(ConvNdPipelines SOURCES
  FrontPipeline.cpp
  Register.cpp
  LINKS
  ConvNdCodegen
  ConvNdConvToGemm
  ConvNdGPUDialect
  ConvNdToLinalg
  ConvNdTransforms
)
