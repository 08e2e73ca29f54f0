//===- Formulas.h - The ops' arithmetic, for every lowering -----*- C++ -*-===//
//
// What the plain and the tuned lowerings have in common: how values are
// ordered, scored, masked and checked, apart from how the work is laid out.
// Except for the checks, each formula takes scalars or vectors.
//
//===----------------------------------------------------------------------===//

#ifndef TOKIR_LIB_DIALECT_TOK_UTILS_FORMULAS_H
#define TOKIR_LIB_DIALECT_TOK_UTILS_FORMULAS_H

#include "tokir/Dialect/Tok/IR/Tok.h"
#include "tokir/Support/Emitter.h"

#include <limits>

namespace mlir::tok {

/// Returns `condition`, and reports `value` as bad data of `op` if it is false.
Expr check(Operation *op, Expr condition, Expr value, const Twine &message);

//===----------------------------------------------------------------------===//
// Order
//
// Selection compares integers. A *key* is an i32 that orders as the dialect
// orders floats. A *candidate* is an i64 with a key above a position, so that
// no two are equal and the lower position wins a tie.
//===----------------------------------------------------------------------===//

/// Below the key and the candidate of every value.
constexpr int32_t kExcludedKey = std::numeric_limits<int32_t>::min();
constexpr int64_t kNoCandidate = std::numeric_limits<int64_t>::min();
/// Above every candidate.
constexpr int64_t kCandidateCeiling = std::numeric_limits<int64_t>::max();

Expr toKey(Expr value);
/// The f32 that has this key.
Expr fromKey(Expr key);
Expr makeCandidate(Expr key, Expr position);
Expr getCandidateKey(Expr candidate);
Expr getCandidatePosition(Expr candidate);

//===----------------------------------------------------------------------===//
// Vocabularies
//===----------------------------------------------------------------------===//

/// The part of a vocabulary that an op sees: all of it, or one shard.
struct VocabWindow {
  VocabWindow(Emitter &e, VocabOpInterface op, Expr extent);

  Expr vocabSize;
  Expr offset;
  /// How many of the local entries are not padding. They come first.
  Expr realCount;
};

struct LocalRow {
  Expr row;
  /// The id is good, is no pad, and names a row of the window.
  Expr isOwned;
};

/// Checks the index `id`, and finds the row `id + base` in `window`.
LocalRow findLocalRow(Operation *op, const VocabWindow &window,
                      std::optional<int64_t> padId, Expr id, Expr base);

/// What a `tok.vocab_mask` or a `tok.token_mask` does to each logit.
class ColumnMask {
public:
  ColumnMask(Emitter &e, VocabMaskOp op);
  ColumnMask(Emitter &e, TokenMaskOp op);

  /// Null for a `tok.vocab_mask`.
  Value getBits() const { return bits; }

  /// Masks the logit of a local `column`. `loadWord` gives the row's word of
  /// the bits at an index, which has the type of `column` and is in bounds.
  Expr apply(Expr logit, Expr column, function_ref<Expr(Expr)> loadWord) const;

private:
  VocabWindow window;
  Expr fill;
  Value bits;
};

/// The value and the index that `tok.topk` gives for a candidate.
Expr getTopKValue(TopKOp op, Expr candidate);
Expr getTopKIndex(const VocabWindow &window, Expr candidate);

//===----------------------------------------------------------------------===//
// Routing
//===----------------------------------------------------------------------===//

/// A token's greatest logit, and the sum of `exp(logit - peak)`. Softmax only.
struct SoftmaxTerms {
  Expr peak;
  Expr total;
};

/// Rounds to the router's `score_type`, if it has one, and returns an f32.
Expr roundToScoreType(GroupedTopKOp op, Expr value);
/// A score before it is rounded to the router's `score_type`.
Expr getExactScore(Scoring scoring, Expr logit, SoftmaxTerms softmax);
Expr getScore(GroupedTopKOp op, Expr logit, SoftmaxTerms softmax);
/// The key of an expert's rank.
Expr getRankKey(GroupedTopKOp op, Expr score, std::optional<Expr> bias);
/// The key of a group's score, from those of its two best ranks.
Expr getGroupKey(GroupedTopKOp op, Expr best, Expr second);
/// `sumScores` gives the sum of the chosen scores, if it is needed.
Expr getWeight(GroupedTopKOp op, Expr score, function_ref<Expr()> sumScores);

//===----------------------------------------------------------------------===//
// Packing
//===----------------------------------------------------------------------===//

Expr isRealToken(Expr maskElement);

/// The slots that a row of `width` positions keeps for `length` real tokens.
Expr getKeptSlots(UnpadPlanOp op, Expr length, Expr width);

/// The global position of the first local token; `shardOffset` may be null.
Expr getFirstPosition(Value shardOffset, Expr width);

/// The entries of one segment of a result: its part of a static size, or else
/// what `findFullest` says that the fullest needs.
Expr getSegmentCapacity(Emitter &e, Value result, int64_t segments,
                        function_ref<Expr()> findFullest);

/// Limits a running `total` of `op` to its capacity, and reports one above it.
Expr clampToCapacity(Operation *op, Expr total, Expr capacity);

/// Checks the indices of one packing op and turns them into local positions.
class SlotDecoder {
public:
  template <typename OpT>
  SlotDecoder(Emitter &e, OpT op, Expr rows, Expr width)
      : op(op), rows(rows), width(width), segments(op.getSegments()),
        numSlots(e.dim(op.getIndices(), 0)),
        firstPosition(getFirstPosition(op.getShardOffset(), width)) {}

  struct Slot {
    /// The index is -1.
    Expr isSpare;
    /// The index names a position. If neither holds, it is bad data.
    Expr isLive;
    Expr position;
  };
  /// Decodes `index`, the element of the indices at `slot`.
  Slot decode(Expr slot, Expr index) const;

  /// The row and column of a live position.
  Exprs locate(Expr position) const;

private:
  Operation *op;
  Expr rows, width;
  int64_t segments;
  Expr numSlots, firstPosition;
};

} // namespace mlir::tok

#endif // TOKIR_LIB_DIALECT_TOK_UTILS_FORMULAS_H
