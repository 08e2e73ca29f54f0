add_tokir_tablegen(TokBase.td
  TokDialect.h.inc "-gen-dialect-decls -dialect=tok"
  TokDialect.cpp.inc "-gen-dialect-defs -dialect=tok")
add_tokir_tablegen(TokAttrs.td
  TokEnums.h.inc -gen-enum-decls
  TokEnums.cpp.inc -gen-enum-defs
  TokAttrs.h.inc -gen-attrdef-decls
  TokAttrs.cpp.inc -gen-attrdef-defs)
add_tokir_tablegen(TokInterfaces.td
  TokInterfaces.h.inc -gen-op-interface-decls
  TokInterfaces.cpp.inc -gen-op-interface-defs)
add_tokir_tablegen(TokOps.td
  TokOps.h.inc -gen-op-decls
  TokOps.cpp.inc -gen-op-defs)
