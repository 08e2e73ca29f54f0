add_tokir_library(TokirDialect
  CheckOps.cpp
  CollectiveChecks.cpp
  EmbeddingOps.cpp
  LogitsOps.cpp
  OpSupport.cpp
  PackingOps.cpp
  RoutingOps.cpp
  ShapeConstraints.cpp
  TokAttrs.cpp
  TokDialect.cpp
  LINK TokirSupport)
