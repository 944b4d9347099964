convnd_passes(Transforms/Ranges Ranges)

convnd_library(ConvNdRanges SOURCES
  AxisMap.cpp
  Edges.cpp
  LimitMemory.cpp
  OpAxis.cpp
  Partials.cpp
  Parts.cpp
  Prepare.cpp
  Shard.cpp
  SignalLengths.cpp
  Stages.cpp
  Stream.cpp
  StreamPlan.cpp
  Taps.cpp
  TileCost.cpp
  TilePlan.cpp
  LINKS ConvNdAnalysis ConvNdDialect ConvNdDialectUtils ConvNdTransforms)
