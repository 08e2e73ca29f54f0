//===- Merges.h - Merging what a row's shards found -------------*- C++ -*-===//

#ifndef TOKIR_LIB_SHARDING_RULES_TOK_MERGES_H
#define TOKIR_LIB_SHARDING_RULES_TOK_MERGES_H

#include "tokir/Sharding/OpShard.h"

namespace mlir::tok {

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

#endif // TOKIR_LIB_SHARDING_RULES_TOK_MERGES_H
