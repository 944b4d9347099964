convnd_library(ConvNdDialectUtils SOURCES Expr.cpp Generic.cpp Window.cpp)
