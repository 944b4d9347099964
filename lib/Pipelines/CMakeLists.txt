convnd_library(ConvNdPipelines SOURCES
  Register.cpp
  LINKS
  ConvNdCodegen
  ConvNdConvToGemm
  ConvNdGPUDialect
)
