add_tokir_library(TokirAnalysis
  MergeableReduction.cpp
  LINK TokirEmitter)
