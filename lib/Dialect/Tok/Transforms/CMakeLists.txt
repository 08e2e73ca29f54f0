add_tokir_library(TokirTransforms
  HoistUnpad.cpp
  Simplify.cpp
  UseProducers.cpp
  LINK TokirDialect TokirSupport)
