convnd_library(ConvNdTarget SOURCES WGSL.cpp)
