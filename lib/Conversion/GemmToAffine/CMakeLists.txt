convnd_passes(Conversion/GemmToAffine GemmToAffine)

convnd_library(ConvNdGemmToAffine SOURCES
  Access.cpp
  BlockList.cpp
  BoxCopy.cpp
  CPUTarget.cpp
  CostModel.cpp
  EstimateArithmetic.cpp
  EstimateMemory.cpp
  FilterPack.cpp
  GemmToAffine.cpp
  Geometry.cpp
  InputTile.cpp
  Kernel.cpp
  LaneBody.cpp
  LinalgKernel.cpp
  LinalgNest.cpp
  LinalgToAffine.cpp
  Loops.cpp
  MicroKernel.cpp
  NarrowFloats.cpp
  Nest.cpp
  Plan.cpp
  PlanTile.cpp
  Prefetch.cpp
  ResultTile.cpp
  Schedule.cpp
  Search.cpp
  SplitMaskedStores.cpp
  SplitReduction.cpp
  Tasks.cpp
  Winograd.cpp
  WinogradPlan.cpp
  LINKS ConvNdCodegen)
