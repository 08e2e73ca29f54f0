//===- ShardingInterface.td - How an op is split -----------*- tablegen -*-===//

#ifndef TOKIR_SHARDING_SHARDINGINTERFACE_TD
#define TOKIR_SHARDING_SHARDINGINTERFACE_TD

include "mlir/IR/OpBase.td"

def ShardingRuleOpInterface : OpInterface<"ShardingRuleOpInterface"> {
  let cppNamespace = "::mlir::tok";
  let description = [{
    An op that can run on shards of its operands. Any other op is given whole
    operands on every rank.
  }];
  let methods = [
    InterfaceMethod<[{
        Says which dimensions can be split together, and what splitting them
        does to the results.
      }],
      "::mlir::tok::ShardingRule", "getShardingRule">,
    InterfaceMethod<[{
        Builds one rank's part of the op and returns its results. It is called
        only when something is split. The default suits an op that needs
        nothing but smaller types.
      }],
      "::llvm::SmallVector<::mlir::Value>", "buildShard",
      (ins "::mlir::tok::OpShard &":$shard), /*methodBody=*/"",
      /*defaultImplementation=*/"return shard.cloneOp()->getResults();">
  ];
}

#endif // TOKIR_SHARDING_SHARDINGINTERFACE_TD
