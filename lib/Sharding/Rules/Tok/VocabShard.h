//===- VocabShard.h - The shard-local form of an op -------------*- C++ -*-===//

#ifndef TOKIR_LIB_SHARDING_RULES_TOK_VOCABSHARD_H
#define TOKIR_LIB_SHARDING_RULES_TOK_VOCABSHARD_H

#include "tokir/Dialect/Tok/IR/Tok.h"
#include "tokir/Sharding/OpShard.h"
#include "tokir/Sharding/ShardingRule.h"

namespace mlir::tok {

/// Copies `op` as the shard at `offset`, of `extent` entries in all.
Operation *cloneAsVocabShard(VocabOpInterface op, OpShard &shard,
                             OpFoldResult extent, Value offset);

/// Copies `op`, whose vocabulary is dimension `dim` of `operand`.
Operation *cloneVocabOp(VocabOpInterface op, OpShard &shard, unsigned operand,
                        int64_t dim);

/// Adds a factor for each dimension of the rows, which all tensors of `op`
/// share unless they have one value for all rows.
void passRows(ShardingRule &rule, Operation *op, int64_t rank);

/// The rule of an op that sums up each row of its first operand, so that the
/// shards of a row merge their results.
ShardingRule getRowSummaryRule(Operation *op);

/// The rule of an op that gives a new value for each column of its logits.
ShardingRule getColumnwiseRule(Operation *op, unsigned logits);
template <typename OpT>
ShardingRule getColumnwiseRule(OpT op) {
  return getColumnwiseRule(op, op.getLogitsMutable().getOperandNumber());
}

/// Ids whose padding holds `skipped`, which the local op must leave out.
struct PaddedIds {
  Value ids;
  std::optional<int64_t> skipped;
};

/// A lookup may fill its padding with any good id, but a gradient or a loss
/// would count that. `skipped` is the id that the whole op leaves out, if any.
PaddedIds skipPadding(OpShard &shard, unsigned operand,
                      std::optional<int64_t> skipped);

} // namespace mlir::tok

#endif // TOKIR_LIB_SHARDING_RULES_TOK_VOCABSHARD_H
