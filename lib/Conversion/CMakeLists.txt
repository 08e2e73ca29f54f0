add_tokir_library(TokirConversion
  LowerCollectives.cpp
  TokToLinalg/Biases.cpp
  TokToLinalg/Embedding.cpp
  TokToLinalg/Logits.cpp
  TokToLinalg/Masks.cpp
  TokToLinalg/Packing.cpp
  TokToLinalg/Selection.cpp
  TokToLinalg/Sort.cpp
  TokToLinalg/TableUpdates.cpp
  TokToLinalg/TokToLinalg.cpp
  LINK TokirDialectUtils)
