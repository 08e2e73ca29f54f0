add_tokir_library(TokirSupport
  Elements.cpp
  Grids.cpp
  Tensors.cpp)
