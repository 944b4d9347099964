convnd_passes(Conversion/GPUToNVVM GPUToNVVM)

convnd_library(ConvNdGPUToNVVM SOURCES GPUToNVVM.cpp NarrowCasts.cpp)
