add_tokir_tablegen(ShardingInterface.td
  ShardingInterface.h.inc -gen-op-interface-decls
  ShardingInterface.cpp.inc -gen-op-interface-defs)
add_tokir_tablegen(Passes.td Passes.h.inc "-gen-pass-decls -name=Sharding")
