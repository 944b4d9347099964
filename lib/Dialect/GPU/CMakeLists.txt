convnd_tablegen(Dialect/GPU/GPUOps.td
  GPUDialect.h.inc "-gen-dialect-decls -dialect convnd_gpu"
  GPUDialect.cpp.inc "-gen-dialect-defs -dialect convnd_gpu"
  GPUOps.h.inc -gen-op-decls
  GPUOps.cpp.inc -gen-op-defs)

convnd_library(ConvNdGPUDialect SOURCES GPUOps.cpp)
