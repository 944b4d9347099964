convnd_passes(Conversion/GemmToGPU GemmToGPU)

convnd_library(ConvNdGemmToGPU SOURCES
  Access.cpp
  Copy.cpp
  Direct/Kernel.cpp
  Direct/Schedule.cpp
  Direct/TileReader.cpp
  Folding.cpp
  GemmToGPU.cpp
  GPUTarget.cpp
  Hopper/Box.cpp
  Hopper/Epilogue.cpp
  Hopper/Kernel.cpp
  Hopper/Loader.cpp
  Hopper/Mma.cpp
  Hopper/Plan.cpp
  Hopper/Rank.cpp
  Hopper/Ring.cpp
  Hopper/Tiles.cpp
  Launch.cpp
  LinalgToGPU.cpp
  Schedule.cpp
  SplitReduction.cpp
  LINKS ConvNdCodegen ConvNdGPUDialect)
