convnd_passes(Conversion/GPUToNVVM GPUToNVVM)

convnd_library(ConvNdGPUToNVVM SOURCES ApproximateMath.cpp FloatBits.cpp GPUToNVVM.cpp NarrowCasts.cpp
  LINKS ConvNdDialectUtils)
