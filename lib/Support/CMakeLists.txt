add_tokir_library(TokirSupport
  Elements.cpp
  Emitter.cpp
  Expr.cpp
  OutputFiles.cpp
  RuntimeCalls.cpp
  Source.cpp
  Subprocess.cpp)
