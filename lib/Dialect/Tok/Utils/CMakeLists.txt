add_tokir_library(TokirDialectUtils
  Formulas.cpp
  TrainingFormulas.cpp
  LINK TokirDialect TokirSupport)
