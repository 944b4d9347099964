convnd_library(ConvNdModels SOURCES
  Bufferization.cpp
  Tile.cpp
  TileGather.cpp
  TileGemm.cpp
  Tiling.cpp
  LINKS ConvNdConvToGemm ConvNdDialectUtils ConvNdToLinalg)
