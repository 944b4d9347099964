convnd_passes(Transforms ConvNdTransforms)

convnd_library(ConvNdTransforms SOURCES
  AssignDestinations.cpp
  BoxScalars.cpp
  Bufferize.cpp
  Canonicalize.cpp
  CheckInput.cpp
  CheckViews.cpp
  ChooseLayouts.cpp
  Combiners.cpp
  Cone.cpp
  DynamicPadding.cpp
  Epilogue.cpp
  ExpandMath/ExpandMath.cpp
  ExpandMath/Exponentials.cpp
  ExpandMath/Float8.cpp
  ExpandMath/Moments.cpp
  ExpandMath/Rounding.cpp
  ExpandMath/Trigonometry.cpp
  FinishReductions.cpp
  FoldIntoConv.cpp
  FoldIntoLayout.cpp
  Fuse.cpp
  Generalize.cpp
  GrowingConcats.cpp
  Lookups.cpp
  MergeSiblings.cpp
  Prologue.cpp
  Reindexing.cpp
  SharedReads.cpp
  SinkScalars.cpp
  SumTaps.cpp
  Varying.cpp
  WriteInPlace.cpp
  LINKS ConvNdAnalysis ConvNdDialect ConvNdDialectUtils)

add_subdirectory(InPlace)
add_subdirectory(Ranges)
