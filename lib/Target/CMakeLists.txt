convnd_library(ConvNdTarget SOURCES WGSL.cpp WGSLFormulas.cpp)
