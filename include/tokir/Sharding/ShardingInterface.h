//===- ShardingInterface.h - How an op is split -----------------*- C++ -*-===//
//
// The one interface through which propagation and partition see an op.
// Implement it, or attach an external model, to shard an op of another dialect.
//
//===----------------------------------------------------------------------===//

#ifndef TOKIR_SHARDING_SHARDINGINTERFACE_H
#define TOKIR_SHARDING_SHARDINGINTERFACE_H

#include "mlir/IR/OpDefinition.h"
#include "tokir/Sharding/OpShard.h"
#include "tokir/Sharding/ShardingRule.h"

#include "tokir/Sharding/ShardingInterface.h.inc"

#endif // TOKIR_SHARDING_SHARDINGINTERFACE_H
