add_tokir_library(TokirConversion
  TokToLinalg/Embedding.cpp
  TokToLinalg/Logits.cpp
  TokToLinalg/Packing.cpp
  TokToLinalg/PackingBiases.cpp
  TokToLinalg/Routing.cpp
  TokToLinalg/Rows.cpp
  TokToLinalg/TokToLinalg.cpp
  LINK TokirDialectUtils)
