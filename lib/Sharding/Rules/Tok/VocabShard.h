//===- VocabShard.h - The shard-local form of an op -------------*- C++ -*-===//

#ifndef TOKIR_LIB_SHARDING_RULES_TOK_VOCABSHARD_H
#define TOKIR_LIB_SHARDING_RULES_TOK_VOCABSHARD_H

#include "tokir/Dialect/Tok/IR/Tok.h"
#include "tokir/Sharding/OpShard.h"

namespace mlir::tok {

/// Copies `op` as the shard at `offset`, of `extent` entries in all.
Operation *cloneAsVocabShard(VocabOpInterface op, OpShard &shard,
                             OpFoldResult extent, Value offset);

/// Copies `op`, whose vocabulary is dimension `dim` of `operand`.
Operation *cloneVocabOp(VocabOpInterface op, OpShard &shard, unsigned operand,
                        int64_t dim);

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
