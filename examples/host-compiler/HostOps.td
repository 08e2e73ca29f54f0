//===- HostOps.td - The host compiler's own dialect --------*- tablegen -*-===//

include "mlir/Interfaces/SideEffectInterfaces.td"
include "tokir/Sharding/ShardingInterface.td"

def Host_Dialect : Dialect {
  let name = "host";
  let cppNamespace = "::host";
}

def Matrix : StaticShapeTensorOf<[F32]>;

def LogitsOp : Op<Host_Dialect, "logits", [
    Pure, DeclareOpInterfaceMethods<ShardingRuleOpInterface, ["buildShard"]>]> {
  let summary = "logits[t, v] = sum over h of states[t, h] * table[v, h]";
  let arguments = (ins Matrix:$states, Matrix:$table);
  let results = (outs Matrix:$logits);
  let assemblyFormat = "operands attr-dict `:` functional-type(operands, results)";
  let hasVerifier = true;
}
