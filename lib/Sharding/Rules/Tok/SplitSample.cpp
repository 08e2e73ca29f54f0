//===- SplitSample.cpp - A draw from split logits -------------------------===//

#include "SplitSample.h"
#include "Dialect/Tok/Utils/Sampling.h"
#include "Merges.h"
#include "Support/Tensors.h"

#include <cmath>

using namespace mlir;
using namespace mlir::tok;

/// A shard's best column and its records. Of a million columns, more than 63
/// are records in fewer than one row of 10^20.
constexpr int64_t kRecordsCapacity = 64;

int64_t tok::getListedTopK(SampleOp op) {
  int64_t bound = op.getTopK() ? op.getMaxTopK().value_or(0) : 0;
  return bound <= kMaxShortlist ? bound : 0;
}

namespace {
class SplitSample {
public:
  SplitSample(OpShard &e, SampleOp local, int64_t shortlist)
      : e(e), op(local), column(getRank(local.getResult())),
        numShards(e.getNumShards(0, column)), rows(e.dims(local.getLogits())),
        width(rows.pop_back_val()), offset(e.getOffset(0, column)),
        vocabSize(op.getVocabSize() ? e.index(*op.getVocabSize())
                                    : e(e.getGlobalSize(0, column))),
        temperature(op.getTemperature() ? Value(op.getTemperature())
                                        : e.filled({}, e.f32(1))),
        capacity(op.hasFilters() ? kRecordsCapacity : 2),
        maxK(getListedTopK(op)) {
    if (std::optional<int64_t> size = vocabSize.getConstant())
      maxK = std::min(maxK, *size);
    if (shortlist > 0) {
      capacity = 0;
      maxK = shortlist;
    }
  }

  Value build();

private:
  template <typename OpT>
  OpT makeShard(OpT whole);
  SampleRow readRow(ArrayRef<Expr> row);
  Expr load(ArrayRef<Expr> row, Expr shard, Expr slot) {
    return lists->load(shard, append(row, slot));
  }
  /// Folds over the slots of the records of each shard.
  Exprs
  foldRecords(ArrayRef<Expr> row, ArrayRef<Expr> initial,
              function_ref<Exprs(Expr shard, Expr slot, ArrayRef<Expr>)> add);

  Value findOwnCandidates();
  Value rankCandidates();
  Expr loadRank(ArrayRef<Expr> row, Expr rank);
  Expr findBest(ArrayRef<Expr> row);
  Expr findTopKFloor(ArrayRef<Expr> row, const SampleRow &operands);
  void sumAhead();
  Expr choose(ArrayRef<Expr> row);

  OpShard &e;
  SampleOp op;
  int64_t column, numShards;
  Exprs rows;
  Expr width, offset, vocabSize;
  Value temperature;
  /// The slots of a shard's list: first for its records, then for its best
  /// columns.
  int64_t capacity, maxK;

  std::optional<Findings> lists;
  /// Which of all the shards' best columns are the best, in order.
  Value ranking;
  /// The score of each shard's records.
  Value scores;
  /// The records that can win, and the count and the mass ahead of each. The
  /// first slot, which is no record's, has the total instead.
  Value places, sums;
};
} // namespace

template <typename OpT>
OpT SplitSample::makeShard(OpT whole) {
  if (std::optional<int64_t> size = vocabSize.getConstant())
    whole.setVocabSize(size);
  else
    whole.getShardOperandsMutable().append(Value(vocabSize));
  whole.getShardOperandsMutable().append(Value(offset));
  return whole;
}

SampleRow SplitSample::readRow(ArrayRef<Expr> row) {
  return {e, op, vocabSize,
          [&](Value tensor) { return loadForRow(e, tensor, row); }};
}

Exprs SplitSample::foldRecords(
    ArrayRef<Expr> row, ArrayRef<Expr> initial,
    function_ref<Exprs(Expr, Expr, ArrayRef<Expr>)> add) {
  return e.loop(
      0, numShards, 1, initial, [&](Expr shard, ArrayRef<Expr> before) {
        auto isRecord = [&](ArrayRef<Expr> state) {
          Expr slot = state.back();
          return (slot < capacity) &
                 (load(row, shard, min(slot, capacity - 1)) != kNoCandidate);
        };
        auto step = [&](ArrayRef<Expr> state) {
          return append(add(shard, state.back(), state.drop_back()),
                        state.back() + 1);
        };
        Exprs after = e.loopWhile(append(before, e.index(1)), isRecord, step);
        after.pop_back();
        return after;
      });
}

Value SplitSample::findOwnCandidates() {
  Value records;
  if (capacity > 0)
    records = makeShard(
        SampleRecordsOp::create(e, op.getLogits(), op.getSeeds(),
                                op.getPositions(), temperature, capacity));
  if (maxK == 0)
    return records;
  // A top-k needs a vocabulary of k columns. One that starts k columns before
  // this shard has them, however short the real one is.
  auto best = TopKOp::create(e, op.getLogits(), maxK);
  {
    OpBuilder::InsertionGuard guard(e);
    e.setInsertionPoint(best);
    best.getShardOperandsMutable().append(
        {clamp(vocabSize - offset, 0, width) + maxK, e.index(maxK)});
  }
  auto join = [&](ArrayRef<Expr> at, ArrayRef<Expr>) {
    Exprs rank = append(at.drop_back(), max(at.back() - capacity, 0));
    Expr index = e.load(best.getIndices(), rank);
    Expr candidate = makeCandidate(toKey(e.load(best.getValues(), rank)),
                                   index.toIndex() - maxK + offset);
    candidate = select(index < 0, kNoCandidate, candidate);
    if (!records)
      return candidate;
    return e.whenElse(
        at.back() < capacity, [&] { return e.load(records, at); }, candidate);
  };
  return e.generate(append(rows, capacity + maxK), e.getI64Type(), {}, join);
}

/// Of equal values, the lower column stands first here too.
Value SplitSample::rankCandidates() {
  auto getValue = [&](ArrayRef<Expr> at, ArrayRef<Expr>) {
    Expr candidate =
        load(at.drop_back(), at.back() / maxK, at.back() % maxK + capacity);
    return fromKey(getCandidateKey(max(candidate, getLowestFloor(e) - 1)));
  };
  Value values =
      e.generate(append(rows, numShards * maxK), e.getF32Type(), {}, getValue);
  return TopKOp::create(e, values, maxK).getIndices();
}

Expr SplitSample::loadRank(ArrayRef<Expr> row, Expr rank) {
  Expr at = e.load(ranking, append(row, rank)).toIndex();
  return load(row, at / maxK, at % maxK + capacity);
}

Expr SplitSample::findBest(ArrayRef<Expr> row) {
  auto keep = [&](Expr shard, ArrayRef<Expr> best) -> Exprs {
    return {max(best[0], load(row, shard, 0))};
  };
  return e.loop(0, numShards, 1, e.i64(kNoCandidate), keep)[0];
}

Expr SplitSample::findTopKFloor(ArrayRef<Expr> row, const SampleRow &operands) {
  if (maxK == 0)
    return getLowestFloor(e);
  auto loadKth = [&] {
    return loadRank(row, operands.getTopK().toIndex() - 1);
  };
  return max(e.whenElse(operands.hasTopK(), loadKth, e.i64(kNoCandidate)),
             getLowestFloor(e));
}

void SplitSample::sumAhead() {
  auto getPlace = [&](ArrayRef<Expr> at, ArrayRef<Expr>) {
    ArrayRef<Expr> row = at.drop_back();
    Expr own = at.back() / capacity, slot = at.back() % capacity,
         record = load(row, own, slot);
    SampleRow operands = readRow(row);
    auto findPlace = [&] {
      Expr best = findBest(row), topKFloor = findTopKFloor(row, operands);
      // A shard's record may be none of the whole row, and then cannot win.
      Expr score = e.load(scores, append(append(row, own), slot));
      auto beat = [&](Expr shard, Expr other,
                      ArrayRef<Expr> isBeaten) -> Exprs {
        return {isBeaten[0] |
                ((load(row, shard, other) > record) &
                 (e.load(scores, append(append(row, shard), other)) >= score))};
      };
      Expr isOut = record < max(operands.getFloor(best), topKFloor);
      return select(
          slot == 0, operands.getFloorOfTotal(best, topKFloor) - 1,
          select(foldRecords(row, isOut, beat)[0], kNoCandidate, record));
    };
    Expr isWanted = select(slot == 0, (own == 0) & operands.hasTopP(),
                           record != kNoCandidate);
    return e.whenElse(isWanted, findPlace, e.i64(kNoCandidate));
  };
  places = e.generate(append(rows, numShards * capacity), e.getI64Type(), {},
                      getPlace);
  auto getPeak = [&](ArrayRef<Expr> row, ArrayRef<Expr>) {
    SampleRow operands = readRow(row);
    Expr needsSums =
        maxK > 0 ? operands.hasTopP() : operands.hasTopP() | operands.hasTopK();
    return select(needsSums, fromKey(getCandidateKey(findBest(row))),
                  std::nan(""));
  };
  Value peaks = e.generate(rows, e.getF32Type(), {}, getPeak);
  Value own = makeShard(
      MassAheadOp::create(e, op.getLogits(), places, peaks, temperature));
  sums = e.allReduce(own, e.getAxes(0, column), shard::ReductionKind::Sum,
                     "adds up the mass ahead of each record in tok.sample");
}

Expr SplitSample::choose(ArrayRef<Expr> row) {
  SampleRow operands = readRow(row);
  Expr best = findBest(row);
  Expr floor = max(operands.getFloor(best), findTopKFloor(row, operands));
  auto loadSum = [&](Expr at, int64_t which) {
    return e.load(sums, append(append(row, at), which));
  };
  Expr limit = sums ? operands.getMassLimit(loadSum(0, 1)) : Expr();
  auto loadRecord = [&](Expr shard, Expr slot) -> Leader {
    return {e.load(scores, append(append(row, shard), slot)),
            load(row, shard, slot)};
  };
  auto keep = [&](Expr shard, Expr slot, ArrayRef<Expr> leader) {
    Leader record = loadRecord(shard, slot);
    Expr isKept = record.candidate >= floor;
    if (sums) {
      Expr at = shard * capacity + slot;
      isKept = isKept & (e.load(places, append(row, at)) != kNoCandidate) &
               (~operands.hasTopK() | (loadSum(at, 0) < operands.getTopK())) &
               (~operands.hasTopP() | (loadSum(at, 1) < limit));
    }
    return Leader::from(leader).merge(record.onlyIf(isKept)).toList();
  };
  // The best column is always kept, even if its shard's list has no room for
  // it.
  Leader winner = Leader::from(
      foldRecords(row, operands.getScorer().score(best).toList(), keep));
  Expr token = operands.getToken(best, winner.candidate);
  if (!op.hasFilters())
    return token;

  // Records that did not fit have lower scores than the last that did.
  auto mayHideWinner = [&](Expr shard, ArrayRef<Expr> sofar) -> Exprs {
    Leader last = loadRecord(shard, capacity - 1);
    Expr own = load(row, shard, 0);
    return {sofar[0] | ((last.candidate != own) & (own >= floor) &
                        (floor != best) & (last.score > winner.score))};
  };
  Expr isUnsure =
      e.loop(0, numShards, 1, e.i1(false), mayHideWinner)[0] & (token >= 0);
  Expr isSure = operands.checkRow(
      ~isUnsure, e.i32(capacity - 1),
      "a shard has more than {low} columns that could be drawn");
  return select(isSure, token, -1);
}

Value SplitSample::build() {
  lists.emplace(e, findOwnCandidates(), column,
                "gathers each shard's records in tok.sample");
  if (maxK > 0)
    ranking = rankCandidates();
  auto drawFromBest = [&](ArrayRef<Expr> row, ArrayRef<Expr>) {
    return readRow(row).drawFromBest(
        [&](Expr rank) { return loadRank(row, rank); });
  };
  if (capacity == 0)
    return e.generate(rows, e.getI32Type(), {}, drawFromBest);
  auto score = [&](ArrayRef<Expr> at, ArrayRef<Expr>) {
    ArrayRef<Expr> row = at.drop_back(2);
    Expr record = load(row, at[column], at.back());
    auto compute = [&] { return readRow(row).getScorer().score(record).score; };
    return e.whenElse(record != kNoCandidate, compute, Leader::none(e).score);
  };
  scores = e.generate(append(append(rows, numShards), capacity), e.getF64Type(),
                      {}, score);
  if (op.getTopP() || (op.getTopK() && maxK == 0))
    sumAhead();
  return e.generate(
      rows, e.getI32Type(), {},
      [&](ArrayRef<Expr> row, ArrayRef<Expr>) { return choose(row); });
}

Value tok::sampleFromShards(OpShard &shard, SampleOp local, int64_t shortlist) {
  return SplitSample(shard, local, shortlist).build();
}
