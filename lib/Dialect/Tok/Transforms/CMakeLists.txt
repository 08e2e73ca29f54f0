add_tokir_library(TokirTransforms
  HoistUnpad.cpp
  Simplify.cpp
  Tiling.cpp
  UseProducers.cpp
  LINK TokirDialect TokirSupport)
