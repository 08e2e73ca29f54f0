add_tokir_library(TokirDialectUtils
  Formulas.cpp
  LINK TokirDialect TokirSupport)
