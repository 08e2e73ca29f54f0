//===- RowSearch.cpp - What a sampler asks of a row -----------------------===//

#include "Schedules/Sampling/RowSearch.h"
#include "PassDetail.h"
#include "Support/Limits.h"

using namespace mlir;
using namespace mlir::tok;

static Exprs keepGreater(ArrayRef<Expr> lhs, ArrayRef<Expr> rhs) {
  return {max(lhs[0], rhs[0])};
}

static Expr isAny(Expr mask) {
  if (!isa<VectorType>(mask.getType()))
    return mask;
  return mask.getEmitter().emit<vector::ReductionOp>(vector::CombiningKind::OR,
                                                     Value(mask));
}

/// Rounds down, and cannot overflow.
static Expr getMiddle(Expr low, Expr high) {
  return (low & high) + ((low ^ high) >> 1);
}

Exprs RowSearch::foldKept(Expr floor, ArrayRef<Expr> initial, AddKept add,
                          Merge merge,
                          function_ref<Expr(const Summaries &)> isWanted) {
  auto mayHaveKept = [&](const Summaries &leaf) {
    Expr reaches = reachesFloor(leaf.keys, leaf.columns, floor);
    return isWanted ? reaches & isWanted(leaf) : reaches;
  };
  auto addIfAny = [&](Expr logits, Expr columns, ArrayRef<Expr> state) {
    Expr isKept = reachesFloor(toKey(logits), columns, floor);
    return e.whenElse(
        isAny(isKept), [&] { return add(logits, columns, isKept, state); },
        state);
  };
  return leaves.visit(mayHaveKept, initial, addIfAny, merge);
}

Expr RowSearch::findBest() {
  auto keepLeaf = [](const Summaries &leaf, ArrayRef<Expr> best) {
    return keepGreater(best, makeCandidate(leaf.keys, leaf.columns));
  };
  Expr first = getCandidatePosition(
      leaves.scan(e.i64(kNoCandidate), keepLeaf, keepGreater)[0]);
  auto keepColumn = [](Expr logits, Expr columns, ArrayRef<Expr> best) {
    return keepGreater(best, makeCandidate(toKey(logits), columns));
  };
  return leaves.visit(
      [&](const Summaries &leaf) { return leaf.columns == first; },
      e.i64(kNoCandidate), keepColumn, keepGreater)[0];
}

/// The most promising leaf comes first. Few others can then beat its winner.
Expr RowSearch::findWinner(const Scorer &scorer, Expr floor) {
  auto keepLeaf = [&](const Summaries &leaf, ArrayRef<Expr> best) {
    return keepGreater(
        best, select(reachesFloor(leaf.keys, leaf.columns, floor),
                     makeCandidate(leaf.bounds, leaf.columns), kNoCandidate));
  };
  Expr first = getCandidatePosition(
      leaves.scan(e.i64(kNoCandidate), keepLeaf, keepGreater)[0]);
  auto merge = [](ArrayRef<Expr> lhs, ArrayRef<Expr> rhs) {
    return Leader::from(lhs).merge(Leader::from(rhs)).toList();
  };
  auto add = [&](Expr logits, Expr columns, Expr isKept,
                 ArrayRef<Expr> leader) {
    return merge(leader, scorer.score(logits, columns).onlyIf(isKept).toList());
  };
  auto search = [&](Expr round, ArrayRef<Expr> leader) {
    Expr least = toKey(Scorer::getLeastBound(Leader::from(leader).score));
    return foldKept(floor, leader, add, merge, [&](const Summaries &leaf) {
      return ((leaf.columns == first) ^ (round != 0)) & (leaf.bounds >= least);
    });
  };
  return Leader::from(e.loop(0, 2, 1, Leader::none(e).toList(), search))
      .candidate;
}

RowSearch::Tally RowSearch::tally(Expr floor, const Masses *masses) {
  auto merge = [](ArrayRef<Expr> lhs, ArrayRef<Expr> rhs) {
    return append(addEach(lhs.drop_back(), rhs.drop_back()),
                  min(lhs.back(), rhs.back()));
  };
  auto add = [&](Expr logits, Expr columns, Expr isKept, ArrayRef<Expr> sofar) {
    Exprs own = {isKept.toI32()};
    if (masses)
      own.push_back(masses->get(logits, isKept));
    return merge(
        sofar, append(own, select(isKept, makeCandidate(toKey(logits), columns),
                                  kCandidateCeiling)));
  };
  Exprs nothing = {e.i32(0)};
  if (masses)
    nothing.push_back(e.i64(0));
  Exprs sums =
      foldKept(floor, append(nothing, e.i64(kCandidateCeiling)), add, merge);
  return {sums[0].toI64(), sums[masses != nullptr].toI64(), sums.back()};
}

/// So many columns may count that a branch on each vector would cost more than
/// it saves.
Expr RowSearch::sumMasses(const Masses &masses, Expr floor) {
  auto mayHaveKept = [&](const Summaries &leaf) {
    return reachesFloor(leaf.keys, leaf.columns, floor);
  };
  return leaves.sum(mayHaveKept, [&](Expr logits, Expr columns) {
    return masses.get(logits, reachesFloor(toKey(logits), columns, floor));
  });
}

Expr RowSearch::sumMassesOfLeaders(const Masses &masses, Expr floor) {
  auto add = [&](const Summaries &leaf, ArrayRef<Expr> sum) {
    Expr isKept = leaf.keys > getCandidateKey(floor);
    return addEach(sum, masses.get(fromKey(leaf.keys), isKept));
  };
  return leaves.scan(e.i64(0), add, addEach)[0];
}

Expr RowSearch::bisect(Expr lowest, Expr best, Expr limit,
                       const Masses *masses) {
  // From `low` up there is enough, and from `high` up too little.
  enum Field { kLow, kLowCount, kHigh, kHighCount, kNext, kIsOpen };
  auto narrow = [&](ArrayRef<Expr> state) -> Exprs {
    Tally found = tally(state[kNext], masses);
    Expr isEnough = found.mass >= limit;
    Expr low = select(isEnough, found.worst, state[kLow]);
    Expr lowCount = select(isEnough, found.count, state[kLowCount]);
    Expr high = select(isEnough, state[kHigh], state[kNext]);
    Expr highCount = select(isEnough, state[kHighCount], found.count);
    // A few columns too many are dropped one by one.
    constexpr int64_t kFew = 8;
    Expr isClose = masses ? e.i1(false) : lowCount - limit <= kFew;
    return {low,
            lowCount,
            high,
            highCount,
            select(isClose, low + 1, getMiddle(low, high)),
            (found.mass != limit) & (lowCount - highCount > 1)};
  };
  return e.loopWhile(
      {lowest, e.i64(0), best + 1, e.i64(0), lowest, e.i1(true)},
      [](ArrayRef<Expr> state) { return state[kIsOpen]; }, narrow)[kLow];
}

/// The best k leaves have at least k columns as good as the worst of them. So
/// their keys give a floor that is nearly right, with no column read.
Expr RowSearch::findFloorOfCount(Expr best, Expr k) {
  enum Field { kLow, kHigh, kNext, kIsOpen };
  auto merge = [](ArrayRef<Expr> lhs, ArrayRef<Expr> rhs) -> Exprs {
    return {lhs[0] + rhs[0], min(lhs[1], rhs[1])};
  };
  auto narrow = [&](ArrayRef<Expr> state) -> Exprs {
    auto add = [&](const Summaries &leaf, ArrayRef<Expr> sofar) {
      Expr reaches = leaf.keys >= state[kNext];
      return merge(sofar,
                   {reaches.toI32(), select(reaches, leaf.keys, kMaxI32)});
    };
    Exprs found = leaves.scan({e.i32(0), e.i32(kMaxI32)}, add, merge);
    Expr isEnough = found[0].toI64() >= k;
    Expr low = select(isEnough, found[1], state[kLow]),
         high = select(isEnough, state[kHigh], state[kNext]);
    return {low, high, getMiddle(low, high),
            (found[0].toI64() != k) & (low + 1 < high)};
  };
  Expr lowest = getCandidateKey(getLowestFloor(e));
  Expr key = e.loopWhile(
      {lowest, getCandidateKey(best) + 1, lowest, e.i1(true)},
      [](ArrayRef<Expr> state) { return state[kIsOpen]; }, narrow)[kLow];
  return bisect(getFloorOfKey(key), best, k, nullptr);
}

/// The winner of the whole row is mostly in the nucleus, and if not, the winner
/// of the columns above it. Only where that keeps failing is the nucleus itself
/// found. The best columns of the leaves have most of the mass, and so mostly
/// show that a winner is kept before the whole row is summed.
Expr RowSearch::findWinnerInNucleus(const SampleRow &row, Expr best, Expr floor,
                                    Expr floorOfTotal) {
  constexpr int64_t kMaxTries = 8;
  enum Field { kFloor, kLimit, kTries, kIsKept };
  Masses masses = row.getMasses(best);
  auto tryWinner = [&](ArrayRef<Expr> state) -> Exprs {
    Expr lowest = e.whenElse(
        state[kTries] == kMaxTries,
        [&] { return bisect(state[kFloor], best, state[kLimit], &masses); },
        state[kFloor]);
    Expr winner = findWinner(row.getScorer(), lowest);
    Expr ahead = sumMasses(masses, winner + 1);
    // After a first failure, the limit is exact.
    Expr limit = e.whenElse(
        (state[kTries] == 0) & (ahead >= state[kLimit]),
        [&] { return row.getMassLimit(sumMasses(masses, floorOfTotal)); },
        state[kLimit]);
    return {winner + 1, limit, state[kTries] + 1, ahead < limit};
  };
  Expr leastLimit = row.getMassLimit(sumMassesOfLeaders(masses, floorOfTotal));
  Exprs last = e.loopWhile(
      {floor, leastLimit, e.index(0), e.i1(false)},
      [](ArrayRef<Expr> state) { return ~state[kIsKept]; }, tryWinner);
  return last[kFloor] - 1;
}
