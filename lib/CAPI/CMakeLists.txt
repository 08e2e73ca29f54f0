add_tokir_library(TokirCAPI
  Compiler.cpp
  Dialect.cpp
  LINK TokirPipelines)
