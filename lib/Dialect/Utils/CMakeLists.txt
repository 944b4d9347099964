convnd_library(ConvNdDialectUtils SOURCES Expr.cpp Generic.cpp Roles.cpp Window.cpp
  LINKS ConvNdDialect)
