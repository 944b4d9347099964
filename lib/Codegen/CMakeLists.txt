convnd_passes(Codegen Codegen)

convnd_library(ConvNdCodegen SOURCES
  Elements.cpp
  Emitter.cpp
  Idx.cpp
  OutlineKernels.cpp
  Phase.cpp
  Problem.cpp
  Simplify.cpp
  View.cpp
  LINKS ConvNdDialect)
