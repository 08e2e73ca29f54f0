//===- Passes.h - The sharding passes ---------------------------*- C++ -*-===//

#ifndef TOKIR_SHARDING_PASSES_H
#define TOKIR_SHARDING_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace mlir::tok {

#define GEN_PASS_DECL
#include "tokir/Sharding/Passes.h.inc"

/// `--tok-shard`: propagation, then partition. It runs on a module.
void buildShardPipeline(OpPassManager &manager);

/// Attaches `ShardingRuleOpInterface` to the ops of tok, arith, math, tensor
/// and linalg.
void registerShardingRules(DialectRegistry &registry);

void registerShardingPasses();

} // namespace mlir::tok

#endif // TOKIR_SHARDING_PASSES_H
