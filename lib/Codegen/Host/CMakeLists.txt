add_tokir_tablegen(Exchange.td
  ExchangeDialect.h.inc -gen-dialect-decls
  ExchangeDialect.cpp.inc -gen-dialect-defs
  ExchangeEnums.h.inc -gen-enum-decls
  ExchangeEnums.cpp.inc -gen-enum-defs
  Exchange.h.inc -gen-op-decls
  Exchange.cpp.inc -gen-op-defs)
