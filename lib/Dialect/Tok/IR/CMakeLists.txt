add_tokir_library(TokirDialect
  Bytecode.cpp
  CheckOps.cpp
  CollectiveChecks.cpp
  DispatchOps.cpp
  EmbeddingOps.cpp
  LogProbsOps.cpp
  LogitsOps.cpp
  OpSupport.cpp
  PackingOps.cpp
  RoutingOps.cpp
  SamplingOps.cpp
  ShapeConstraints.cpp
  TokAttrs.cpp
  TokDialect.cpp
  LINK TokirSupport)
