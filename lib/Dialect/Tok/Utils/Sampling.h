//===- Sampling.h - What tok.sample does ------------------------*- C++ -*-===//
//
// Columns are ranked by their candidates, with global positions. Every filter
// keeps the best columns, and so comes down to a *floor*: the least candidate
// that it keeps.
//
//===----------------------------------------------------------------------===//

#ifndef TOKIR_LIB_DIALECT_TOK_UTILS_SAMPLING_H
#define TOKIR_LIB_DIALECT_TOK_UTILS_SAMPLING_H

#include "Dialect/Tok/Utils/Formulas.h"

namespace mlir::tok {

/// The floor that keeps every column but those of -inf.
Expr getLowestFloor(Emitter &e);
/// The floor that keeps every column whose key is at least `key`.
Expr getFloorOfKey(Expr key);
/// The floor that keeps the columns above `candidate`, but none of -inf.
Expr getFloorAbove(Expr candidate);
/// `makeCandidate(keys, columns) >= floor`, without vectors of i64.
Expr reachesFloor(Expr keys, Expr columns, Expr floor);

Expr isFinite(Expr value);
Expr hasFiniteValue(Expr candidate);

/// A column in the lead, as a score and a candidate. Both may be vectors.
struct Leader {
  static Leader none(Emitter &e);
  static Leader from(ArrayRef<Expr> list) { return {list[0], list[1]}; }
  Exprs toList() const { return {score, candidate}; }

  /// The greater score wins, and then the better rank.
  Leader merge(const Leader &other) const;
  /// This one where `condition` holds, and otherwise none.
  Leader onlyIf(Expr condition) const;

  Expr score, candidate;
};

/// Gives the columns of one row their noisy scores. It takes scalars or
/// vectors.
class Scorer {
public:
  Scorer(Expr seed, Expr position, Expr temperature);

  /// Whether only the best column can be drawn.
  Expr isGreedy() const { return greedy; }

  /// `logits` are f32, and `columns` i32. Scores are f64, so that large logits
  /// do not round the noise away.
  Leader score(Expr logits, Expr columns) const;
  Leader score(Expr candidate) const;

  /// Whether `getBounds` holds at this temperature.
  Expr hasBounds() const { return bounded; }
  /// For each score, a cheap f32 that is at least `getLeastBound` of it.
  Expr getBounds(Expr logits, Expr columns) const;
  static Expr getLeastBound(Expr score);

private:
  Expr hash(Expr columns) const;

  /// The hash's state before the column.
  Expr prefix;
  Expr greedy, bounded, coldness;
};

/// Gives the columns of one row their masses, as i64. Unlike floats, these add
/// up to the same in any order.
class Masses {
public:
  Masses(Expr peak, Expr temperature, Expr vocabSize);

  /// Zero where a column is not kept.
  Expr get(Expr logits, Expr isKept) const;

private:
  Expr peak, coldness;
  /// The bits of an f64 whose last place is the unit.
  Expr shifter;
};

/// The operands of one row of a `tok.sample`.
class SampleRow {
public:
  SampleRow(Emitter &e, SampleOp op, Expr vocabSize, RowReader read);

  Scorer getScorer() const { return {seed, position, temperature}; }
  Masses getMasses(Expr best) const;

  /// Whether the row is neither idle nor has bad parameters.
  Expr isLive() const { return live; }
  // Which filters have work to do, in a live row.
  Expr hasTopK() const { return cutsCount; }
  Expr hasTopP() const { return cutsMass; }
  /// As an i64.
  Expr getTopK() const { return topK; }

  /// What `min_p` and the temperature keep, if `best` is the row's best
  /// candidate.
  Expr getFloor(Expr best) const;
  /// Of the columns whose mass is the total. `topKFloor` is the lowest without
  /// a top-k.
  Expr getFloorOfTotal(Expr best, Expr topKFloor) const;
  /// `top_p` keeps a column if less mass than this is ahead of it.
  Expr getMassLimit(Expr total) const;

  /// The row's result. Reports bad data.
  Expr getToken(Expr best, Expr winner) const;
  /// The same for a row that is not live, is greedy, or has a top-k, from its
  /// best candidates in order.
  Expr drawFromBest(function_ref<Expr(Expr rank)> loadRank) const;
  /// `check`, for a message that has the row's position and an i32 or f32
  /// `value`.
  Expr checkRow(Expr condition, Expr value, const Twine &message) const;

private:
  Emitter &e;
  mutable SampleOp op;
  Expr vocabSize;
  Expr seed, position, temperature, topK, topP, minP;
  Expr isAllowedK, live, cutsCount, cutsMass;
};

/// A longer list of a row's best columns would save little.
constexpr int64_t kMaxShortlist = 1024;

/// Whether a row that has a top-k needs no other columns.
bool needsOnlyTopK(SampleOp op);
/// How many of its best columns every row needs, if a constant top-k says so.
/// Otherwise 0.
int64_t getFixedShortlist(SampleOp op);

} // namespace mlir::tok

#endif // TOKIR_LIB_DIALECT_TOK_UTILS_SAMPLING_H
