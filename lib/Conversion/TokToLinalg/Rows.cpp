//===- Rows.cpp - Plain reductions that families share --------------------===//

#include "Lowerings.h"

using namespace mlir;
using namespace mlir::tok;

/// Up to here all of a token's rows are loaded before the first is added, so
/// the loads overlap. More would not fit in a GPU thread's registers.
static constexpr int64_t kMaxUnrolledLookups = 40;

Exprs tok::withLast(ArrayRef<Expr> list, Expr last) {
  return append(list.drop_back(), last);
}

Expr tok::selectBest(Emitter &e, Value candidates, int64_t k) {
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

Expr tok::sumLookups(Emitter &e, int64_t count, function_ref<Expr(Expr)> lookUp,
                     function_ref<Expr(Expr)> getWeight) {
  auto getTerm = [&](Expr i, Expr element) {
    return getWeight ? element.toF32() * getWeight(i) : element.toF32();
  };
  if (count > kMaxUnrolledLookups) {
    auto add = [&](Expr i, ArrayRef<Expr> total) -> Exprs {
      return {total[0] + getTerm(i, lookUp(i))};
    };
    return e.loop(0, count, 1, e.f32(0), add)[0];
  }
  Exprs elements = llvm::map_to_vector<4>(
      llvm::seq(count), [&](int64_t i) { return lookUp(e.index(i)); });
  Expr total = getTerm(e.index(0), elements.front());
  for (int64_t i : llvm::seq<int64_t>(1, count))
    total = total + getTerm(e.index(i), elements[i]);
  return total;
}

LogitSums tok::sumLogits(Emitter &e, Value logits, Expr count, Gaps kind) {
  auto add = [&](ArrayRef<Expr> at, Expr logit, ArrayRef<Expr> sums) {
    Exprs next = LogitSums::from(sums, kind).add(logit).toList();
    for (auto [sum, old] : llvm::zip_equal(next, sums))
      sum = select(at.back() < count, sum, old);
    return next;
  };
  return LogitSums::from(
      e.reduceRows(logits, LogitSums::ofNothing(e).toList(), add), kind);
}
