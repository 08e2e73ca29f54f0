add_tokir_library(TokirSupport
  Elements.cpp
  Grids.cpp
  Names.cpp
  Symbols.cpp
  Tensors.cpp)
