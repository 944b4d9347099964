convnd_passes(Codegen Codegen)

convnd_library(ConvNdCodegen SOURCES
  Elements.cpp
  Emitter.cpp
  Idx.cpp
  OutlineKernels.cpp
  Phase.cpp
  Problem.cpp
  ScheduleParameters.cpp
  Simplify.cpp
  View.cpp
  Weights.cpp
  LINKS ConvNdDialect)
