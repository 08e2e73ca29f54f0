add_tokir_library(TokirConversion
  LinalgToTok/Argmax.cpp
  LinalgToTok/Bodies.cpp
  LinalgToTok/Lookups.cpp
  LinalgToTok/Raise.cpp
  LinalgToTok/Sums.cpp
  LinalgToTok/VocabCuts.cpp
  TokToLinalg/Dispatch.cpp
  TokToLinalg/Embedding.cpp
  TokToLinalg/LogProbs.cpp
  TokToLinalg/Logits.cpp
  TokToLinalg/Packing.cpp
  TokToLinalg/PackingBiases.cpp
  TokToLinalg/Routing.cpp
  TokToLinalg/Rows.cpp
  TokToLinalg/Sampling.cpp
  TokToLinalg/TokToLinalg.cpp
  LINK TokirAnalysis TokirDialectUtils)
