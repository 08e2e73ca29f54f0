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

/// Ids whose padding holds `skipped`, which the local op must leave out.
struct PaddedIds {
  Value ids;
  std::optional<int64_t> skipped;
};

/// A lookup may fill its padding with any good id, but a gradient or a loss
/// would count that. `skipped` is the id that the whole op leaves out, if any.
PaddedIds skipPadding(OpShard &shard, unsigned operand,
                      std::optional<int64_t> skipped);

/// What each shard of a row has found. The shards' tensors are gathered along
/// their first dimension, which needs no transpose.
class Findings {
public:
  /// The rows' columns are dimension `column` of the op's first operand.
  Findings(OpShard &shard, Value own, int64_t column, StringRef reason)
      : shard(shard), rows(shard.dim(own, 0)),
        all(shard.allGather(own, shard.getAxes(0, column), 0, reason)) {}

  /// The element at `position` in the tensor of the shard `index`.
  Expr load(Expr index, Exprs position) const {
    position.front() = index * rows + position.front();
    return shard.load(all, position);
  }

private:
  OpShard &shard;
  Expr rows;
  Value all;
};

/// A row's log-sum-exp, from those of its shards.
class MergedLevels {
public:
  /// `getLevels` gives a shard's log-sum-exp and its remainder.
  MergedLevels(Emitter &e, int64_t numShards,
               std::function<Exprs(Expr shard)> getLevels);

  /// The logarithm of the share of the row's mass that `shard` has. It is -inf,
  /// never NaN, where that has none.
  Expr getLogShare(Expr shard) const;
  Expr getLogSumExp() const { return peak + whole; }
  Expr getRemainder() const;

  /// Adds up `term` over the shards.
  Expr sum(function_ref<Expr(Expr shard)> term) const;

private:
  Expr measureFromPeak(Expr shard) const;

  Emitter &e;
  int64_t numShards;
  std::function<Exprs(Expr)> getLevels;
  Expr peak, whole;
};

} // namespace mlir::tok

#endif // TOKIR_LIB_SHARDING_RULES_TOK_VOCABSHARD_H
