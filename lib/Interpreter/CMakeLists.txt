convnd_passes(Interpreter Interpreter)

# The inner loops of --verify, which must be quick in a debug build too.
set(hot Arithmetic.cpp Evaluator.cpp Number.cpp Spread.cpp Storage.cpp)
set_source_files_properties(${hot} PROPERTIES
  COMPILE_OPTIONS "-O2;-fno-math-errno;-ffp-contract=off"
  SKIP_PRECOMPILE_HEADERS ON)

convnd_library(ConvNdInterpreter
  SOURCES ${hot} FoldConstants.cpp Interpreter.cpp Machine.cpp Verify.cpp
  LINKS ConvNdAnalysis)
