add_tokir_library(TokirRewrites
  ResolveDims.cpp)
