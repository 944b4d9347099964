convnd_library(ConvNdRunner
  SOURCES
    Array.cpp
    BenchdnnLine.cpp
    Emit.cpp
    Execution.cpp
    Explain.cpp
    Files.cpp
    Inputs.cpp
    MIOpenLine.cpp
    Npy.cpp
    ProblemLine.cpp
    RandomData.cpp
    Report.cpp
    Runner.cpp
    Source.cpp
    Tuner.cpp
  LINKS ConvNdCompiler ConvNdInterpreter ConvNdTransforms)
