add_tokir_library(TokirDialect
  CheckOps.cpp
  EmbeddingOps.cpp
  EmptyViews.cpp
  LogitsOps.cpp
  OpSupport.cpp
  PackingOps.cpp
  RoutingOps.cpp
  ShapeConstraints.cpp
  TokAttrs.cpp
  TokDialect.cpp
  UpstreamChecks.cpp
  LINK TokirSupport)
