convnd_passes(Conversion/QuantToConvNd QuantToConvNd)

convnd_library(ConvNdQuantToConvNd SOURCES
  Convolution.cpp
  Dequantize.cpp
  Moves.cpp
  Quantize.cpp
  QuantToConvNd.cpp
  StripTypes.cpp
  Uniform.cpp
  LINKS ConvNdDialect ConvNdDialectUtils ConvNdToLinalg)
