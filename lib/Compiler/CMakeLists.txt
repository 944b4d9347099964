convnd_library(ConvNdCompiler
  SOURCES
    AheadOfTime.cpp
    Backend.cpp
    CPUBackend.cpp
    CPULinker.cpp
    CUDABackend.cpp
    Compiler.cpp
    Entry.cpp
    Fallback.cpp
    HIPBackend.cpp
    HostToPlan.cpp
    HostValues.cpp
    JetCache.cpp
    Jets.cpp
    LaunchDescription.cpp
    Listing.cpp
    ObjectCode.cpp
    OpenMP.cpp
    PlanBuilder.cpp
    SetupSteps.cpp
    SimulatorBackend.cpp
    VulkanBackend.cpp
  LINKS ConvNdAnalysis ConvNdGPUDialect ConvNdInterpreter ConvNdPipelines
        ConvNdRuntime ConvNdSimulator ConvNdTarget ConvNdTuning)

set_property(SOURCE JetCache.cpp PROPERTY
  COMPILE_DEFINITIONS CONVND_VERSION="${PROJECT_VERSION}")
