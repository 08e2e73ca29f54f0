//===- ShardMerge.h - Merges the shards of a reduction ----------*- C++ -*-===//

#ifndef TOKIR_LIB_SHARDING_RULES_UPSTREAM_SHARDMERGE_H
#define TOKIR_LIB_SHARDING_RULES_UPSTREAM_SHARDMERGE_H

#include "Analysis/MergeableReduction.h"
#include "tokir/Sharding/OpShard.h"

namespace mlir::tok {

/// The all-reduce that does what `combiner` does, if there is one.
std::optional<shard::ReductionKind> getAllReduceKind(Operation *combiner);

/// Splits a reduction that has several results, or that no all-reduce computes.
/// Each shard reduces its part, and one collective carries all the parts.
class ShardMerge {
public:
  static std::optional<ShardMerge> match(linalg::LinalgOp whole);

  /// The all-reduce that merges all results. Without one, parts are gathered.
  std::optional<shard::ReductionKind> getKind() const { return kind; }

  /// Replaces `local`, a shard's copy of the op, with an op that gives a part.
  linalg::GenericOp reducePart(OpShard &shard, linalg::GenericOp local);
  /// The op's results, from the `part` of each shard along `axes`.
  SmallVector<Value> merge(OpShard &shard, ValueRange part,
                           ArrayRef<int16_t> axes, const Twine &reason) const;

private:
  explicit ShardMerge(MergeableReduction reduction)
      : reduction(std::move(reduction)) {}

  MergeableReduction reduction;
  std::optional<shard::ReductionKind> kind;
  /// The shard's initial values.
  SmallVector<Value> inits;
};

} // namespace mlir::tok

#endif // TOKIR_LIB_SHARDING_RULES_UPSTREAM_SHARDMERGE_H
