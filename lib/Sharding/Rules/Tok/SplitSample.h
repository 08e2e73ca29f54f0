//===- SplitSample.h - A draw from split logits -----------------*- C++ -*-===//

#ifndef TOKIR_LIB_SHARDING_RULES_TOK_SPLITSAMPLE_H
#define TOKIR_LIB_SHARDING_RULES_TOK_SPLITSAMPLE_H

#include "tokir/Dialect/Tok/IR/Tok.h"
#include "tokir/Sharding/OpShard.h"

namespace mlir::tok {

/// The best columns that each shard sends for a `top_k` with a bound. It is 0
/// if there is no bound, or the list would be too long to pay.
int64_t getListedTopK(SampleOp op);

/// Draws from split logits. One collective gathers each shard's records, and
/// its best columns for a bounded top-k. Where a filter depends on sums, a
/// second adds up what lies ahead of each record.
///
/// `local` has this rank's operands. A `shortlist` needs no records.
Value sampleFromShards(OpShard &shard, SampleOp local, int64_t shortlist);

} // namespace mlir::tok

#endif // TOKIR_LIB_SHARDING_RULES_TOK_SPLITSAMPLE_H
