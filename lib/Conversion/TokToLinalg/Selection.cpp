//===- Selection.cpp - Top-k and routing as repeated reductions -----------===//

#include "Lowerings.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::tok;

/// `sizes` or a position, with its last entry replaced.
static Exprs withLast(ArrayRef<Expr> list, Expr last) {
  return append(list.drop_back(), last);
}

static Expr sumRows(Emitter &e, Value input,
                    function_ref<Expr(ArrayRef<Expr>, Expr)> term) {
  auto add = [&](ArrayRef<Expr> at, Expr x, ArrayRef<Expr> sum) -> Exprs {
    return {sum[0] + term(at, x)};
  };
  return e.reduceRows(input, e.f32(0), add)[0];
}

/// The `k` best candidates of each row, best first. Each round finds the best
/// that is below the last round's.
static Expr selectBest(Emitter &e, Value candidates, int64_t k) {
  Exprs rows = e.dims(candidates);
  rows.pop_back();
  Exprs origin(rows.size(), 0);

  auto round = [&](Expr i, ArrayRef<Expr> found) -> Exprs {
    auto keepBest = [&](ArrayRef<Expr> at, Expr candidate,
                        ArrayRef<Expr> best) -> Exprs {
      Expr isNew = candidate < e.load(found[0], withLast(at, i));
      return {select(isNew, max(best[0], candidate), best[0])};
    };
    Expr next = e.reduceRows(candidates, e.i64(kNoCandidate), keepBest)[0];
    // Upstream may misplace a slice that lacks a dimension: see keepSliceRanks.
    Exprs sizes = append(rows, 1);
    Expr column =
        e.generate(sizes, e.getI64Type(), Value(next),
                   [](ArrayRef<Expr>, ArrayRef<Expr> in) { return in[0]; });
    return {e.insertSlice(column, found[0], append(origin, i + 1), sizes)};
  };
  // An extra first column is what the first round must stay below.
  Expr ceilings = e.filled(append(rows, k + 1), e.i64(kCandidateCeiling));
  Expr found = e.loop(0, k, 1, ceilings, round)[0];
  return e.extractSlice(found, append(origin, 1), append(rows, k));
}

static Exprs lowerTopK(Emitter &e, TopKOp op) {
  VocabWindow window(e, op, e.dim(op.getInput(), -1));
  Expr candidates =
      e.map(op.getInput(), e.getI64Type(), [&](ArrayRef<Expr> at, Expr x) {
        return select(at.back() < window.realCount,
                      makeCandidate(toKey(x), at.back()), kNoCandidate);
      });
  Expr best = selectBest(e, candidates, op.getK());
  return {e.map(best, getElementTypeOrSelf(op.getValues()),
                [&](ArrayRef<Expr>, Expr c) { return getTopKValue(op, c); }),
          e.map(best, e.getI32Type(), [&](ArrayRef<Expr>, Expr c) {
            return getTopKIndex(window, c);
          })};
}

static Expr scoreExperts(Emitter &e, GroupedTopKOp op) {
  Value logits = op.getLogits();
  Expr peaks, totals;
  bool isSoftmax = op.getScoring() == Scoring::Softmax;
  if (isSoftmax) {
    auto keepPeak = [](ArrayRef<Expr>, Expr x, ArrayRef<Expr> peak) -> Exprs {
      return {max(peak[0], x.toF32())};
    };
    Expr lowest = e.f32(-std::numeric_limits<float>::infinity());
    peaks = e.reduceRows(logits, lowest, keepPeak)[0];
    totals = sumRows(e, logits, [&](ArrayRef<Expr> at, Expr x) {
      return exp(x.toF32() - e.load(peaks, at.drop_back()));
    });
  }
  return e.map(logits, e.getF32Type(), [&](ArrayRef<Expr> at, Expr x) {
    SoftmaxTerms terms;
    if (isSoftmax)
      terms = {e.load(peaks, at.drop_back()), e.load(totals, at.drop_back())};
    return getScore(op, x, terms);
  });
}

/// A candidate for each group, from the keys of the experts' ranks.
static Expr scoreGroups(Emitter &e, GroupedTopKOp op, Value keys) {
  GroupedTopKOp::Grouping groups = op.getGrouping();
  auto body = [&](ArrayRef<Expr> at, ArrayRef<Expr>) {
    auto keepTwo = [&](Expr i, ArrayRef<Expr> top) -> Exprs {
      Expr key = e.load(keys, withLast(at, at.back() * groups.size + i));
      return {max(top[0], key), max(top[1], min(top[0], key))};
    };
    Expr none = e.i32(kExcludedKey);
    Exprs top = e.loop(0, groups.size, 1, {none, none}, keepTwo);
    return makeCandidate(getGroupKey(op, top[0], top[1]), at.back());
  };
  return e.generate(withLast(e.dims(keys), groups.count), e.getI64Type(), {},
                    body);
}

static Expr chooseExperts(Emitter &e, GroupedTopKOp op, Value scores) {
  Expr keys = e.map(scores, e.getI32Type(), [&](ArrayRef<Expr> at, Expr score) {
    std::optional<Expr> bias;
    if (op.getBias())
      bias = e.load(op.getBias(), at.back());
    return getRankKey(op, score, bias);
  });

  GroupedTopKOp::Grouping groups = op.getGrouping();
  Expr allGroups, keptGroups;
  if (groups.count > 1) {
    allGroups = scoreGroups(e, op, keys);
    keptGroups = selectBest(e, allGroups, groups.kept);
  }
  Expr candidates =
      e.map(keys, e.getI64Type(), [&](ArrayRef<Expr> at, Expr key) {
        Expr candidate = makeCandidate(key, at.back());
        if (groups.count == 1)
          return candidate;
        Expr group = e.load(allGroups, withLast(at, at.back() / groups.size));
        Expr worstKept = e.load(keptGroups, withLast(at, groups.kept - 1));
        return select(group >= worstKept, candidate, kNoCandidate);
      });
  return e.map(selectBest(e, candidates, op.getTopK()), e.getI32Type(),
               [](ArrayRef<Expr>, Expr c) { return getCandidatePosition(c); });
}

static Exprs lowerGroupedTopK(Emitter &e, GroupedTopKOp op) {
  Expr scores = scoreExperts(e, op);
  Expr ids = chooseExperts(e, op, scores);
  auto scoreOf = [&](ArrayRef<Expr> at, Expr id) {
    return e.load(scores, withLast(at, id.toIndex()));
  };
  Expr totals = sumRows(e, ids, scoreOf);
  Expr weights = e.map(ids, getElementTypeOrSelf(op.getWeights()),
                       [&](ArrayRef<Expr> at, Expr id) {
                         return getWeight(op, scoreOf(at, id), [&] {
                           return e.load(totals, at.drop_back());
                         });
                       });
  return {weights, ids};
}

void tok::populateSelectionLowerings(RewritePatternSet &patterns) {
  addLowering<TopKOp, lowerTopK>(patterns);
  addLowering<GroupedTopKOp, lowerGroupedTopK>(patterns);
}
