add_tokir_library(TokirDialectUtils
  Embedding.cpp
  EmbeddingGradients.cpp
  Formulas.cpp
  Logits.cpp
  Packing.cpp
  Routing.cpp
  RoutingGradient.cpp
  Sort.cpp
  LINK TokirDialect TokirEmitter)
