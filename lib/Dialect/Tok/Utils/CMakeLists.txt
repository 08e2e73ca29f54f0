add_tokir_library(TokirDialectUtils
  Dispatch.cpp
  Embedding.cpp
  EmbeddingGradients.cpp
  Formulas.cpp
  ListEdits.cpp
  LogProbs.cpp
  Logits.cpp
  Packing.cpp
  Routing.cpp
  RoutingGradient.cpp
  Sampling.cpp
  Sort.cpp
  LINK TokirDialect TokirEmitter)
