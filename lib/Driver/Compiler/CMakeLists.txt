convnd_library(ConvNdCompiler
  SOURCES
  AheadOfTime.cpp
  Backends/Backend.cpp
  Backends/CPUBackend.cpp
  Backends/CPULinker.cpp
  Backends/CUDABackend.cpp
  Backends/FirstUse.cpp
  Backends/HIPBackend.cpp
  Backends/Machines.cpp
  Backends/ObjectCode.cpp
  Backends/OpenMP.cpp
  Backends/Optimize.cpp
  Backends/SimulatorBackend.cpp
  Backends/VulkanBackend.cpp
  Compiler.cpp
  Entry.cpp
  Fallback.cpp
  JetCache.cpp
  Jets.cpp
  KernelNames.cpp
  LaunchDescription.cpp
  Listing.cpp
  MemoryLimit.cpp
  Plan/HostToPlan.cpp
  Plan/HostValues.cpp
  Plan/PlanBuilder.cpp
  Plan/SetupSteps.cpp
  SourceFile.cpp
  LINKS ConvNdAnalysis ConvNdGPUDialect ConvNdInterpreter ConvNdPipelines
        ConvNdRuntime ConvNdSimulator ConvNdSupport ConvNdTarget ConvNdTuning)

set_property(SOURCE JetCache.cpp PROPERTY
  COMPILE_DEFINITIONS CONVND_VERSION="${PROJECT_VERSION}")
