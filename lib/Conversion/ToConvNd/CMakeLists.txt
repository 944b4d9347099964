convnd_passes(Conversion/ToConvNd ToConvNd)

convnd_library(ConvNdImport SOURCES
  GemmToConv.cpp
  Import.cpp
  Linalg.cpp
  LinalgConv.cpp
  LinalgPool.cpp
  LoopRoles.cpp
  Rounding.cpp
  StableHLO.cpp
  Tosa.cpp
  LINKS ConvNdDialect ConvNdDialectUtils ConvNdTransforms)
