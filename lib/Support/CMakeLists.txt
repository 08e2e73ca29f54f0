add_tokir_library(TokirSupport
  Emitter.cpp
  Expr.cpp)
