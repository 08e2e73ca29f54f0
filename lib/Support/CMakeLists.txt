add_tokir_library(TokirSupport
  Elements.cpp
  Emitter.cpp
  Expr.cpp
  RuntimeCalls.cpp
  Subprocess.cpp)
