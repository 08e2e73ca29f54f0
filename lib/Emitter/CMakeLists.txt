add_tokir_library(TokirEmitter
  Emitter.cpp
  Expr.cpp
  LINK TokirSupport)
