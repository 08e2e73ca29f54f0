add_tokir_library(TokirTransforms
  HoistUnpad.cpp
  Simplify.cpp
  LINK TokirDialect TokirSupport)
