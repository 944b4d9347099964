convnd_passes(Dialect/InPlace InPlace)

convnd_library(ConvNdInPlace SOURCES
  FuseUpdates.cpp
  OrderUpdates.cpp
  OverwriteArguments.cpp
  LINKS ConvNdDialect ConvNdDialectUtils)
