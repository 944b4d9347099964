convnd_passes(Conversion/ConvNdToLinalg ConvNdToLinalg)

convnd_library(ConvNdToLinalg SOURCES
  ConvNdToLinalg.cpp
  Gemm.cpp
  Pool.cpp
  Resize.cpp
  UnfoldGather.cpp
  LINKS ConvNdConvToGemm ConvNdDialect ConvNdDialectUtils)
