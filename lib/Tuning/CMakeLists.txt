convnd_library(ConvNdTuning
  SOURCES
    ProblemKey.cpp
    TuningDatabase.cpp
  LINKS ConvNdDialect)
