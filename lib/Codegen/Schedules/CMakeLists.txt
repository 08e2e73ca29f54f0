add_tokir_tablegen(ScheduleInterface.td
  ScheduleInterface.h.inc -gen-op-interface-decls
  ScheduleInterface.cpp.inc -gen-op-interface-defs)
