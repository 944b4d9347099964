convnd_library(ConvNdCompiler
  SOURCES
    Backend.cpp
    CPUBackend.cpp
    CPULinker.cpp
    CUDABackend.cpp
    Compiler.cpp
    HostToPlan.cpp
    HostValues.cpp
    JetCache.cpp
    Jets.cpp
    LaunchDescription.cpp
    PlanBuilder.cpp
    SetupSteps.cpp
  LINKS ConvNdAnalysis ConvNdGPUDialect ConvNdPipelines ConvNdRuntime ConvNdTuning)

set_property(SOURCE JetCache.cpp PROPERTY
  COMPILE_DEFINITIONS CONVND_VERSION="${PROJECT_VERSION}")
