add_tokir_library(TokirDialect
  CheckOps.cpp
  EmbeddingOps.cpp
  EmptyViews.cpp
  OpSupport.cpp
  PackingOps.cpp
  RoutingOps.cpp
  ShapeConstraints.cpp
  TokAttrs.cpp
  TokDialect.cpp
  TrainingOps.cpp
  UpstreamChecks.cpp
  VocabOps.cpp
  LINK TokirSupport)
