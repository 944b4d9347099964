convnd_passes(Conversion/ConvNdToLinalg ConvNdToLinalg)

convnd_library(ConvNdToLinalg SOURCES
  ConvNdToLinalg.cpp
  Gemm.cpp
  Pool.cpp
  Resize.cpp
  Roles.cpp
  UnfoldGather.cpp
  LINKS ConvNdConvToGemm ConvNdDialect ConvNdDialectUtils)
