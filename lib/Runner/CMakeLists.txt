convnd_library(ConvNdRunner
  SOURCES
    Array.cpp
    BenchdnnLine.cpp
    DefaultSizes.cpp
    Emit.cpp
    Execution.cpp
    Explain.cpp
    Files.cpp
    Inputs.cpp
    MIOpenLine.cpp
    MSL.cpp
    Npy.cpp
    ProblemLine.cpp
    RandomData.cpp
    Report.cpp
    Runner.cpp
    Source.cpp
    Tuner.cpp
  LINKS ConvNdCompiler ConvNdInterpreter ConvNdTraining ConvNdTransforms)

# Static, so that the runner needs no SPIRV-Cross where it runs.
foreach(part c msl hlsl cpp reflect glsl core)
  find_library(SPIRV_CROSS_${part} libspirv-cross-${part}.a REQUIRED)
  target_link_libraries(ConvNdRunner PRIVATE ${SPIRV_CROSS_${part}})
endforeach()
