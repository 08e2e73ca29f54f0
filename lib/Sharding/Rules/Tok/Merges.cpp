//===- Merges.cpp - Merging what a row's shards found ---------------------===//

#include "Merges.h"
#include "Support/Limits.h"

using namespace mlir;
using namespace mlir::tok;

MergedLevels::MergedLevels(Emitter &e, int64_t numShards,
                           std::function<Exprs(Expr)> getLevels)
    : e(e), numShards(numShards), getLevels(std::move(getLevels)) {
  auto keepGreatest = [&](Expr shard, ArrayRef<Expr> most) -> Exprs {
    return {max(most[0], this->getLevels(shard)[0])};
  };
  peak = e.loop(0, numShards, 1, e.f32(std::numeric_limits<float>::lowest()),
                keepGreatest)[0];
  whole = log(sum([&](Expr shard) { return exp(measureFromPeak(shard)); }));
}

/// Measured so, a shard's log-sum-exp has room for its remainder.
Expr MergedLevels::measureFromPeak(Expr shard) const {
  Exprs levels = getLevels(shard);
  return levels[0] - peak + levels[1];
}

Expr MergedLevels::getLogShare(Expr shard) const {
  Expr level = measureFromPeak(shard);
  return select(level == -kInfinity, level, level - whole);
}

Expr MergedLevels::getRemainder() const {
  return select(whole == -kInfinity, 0.0, peak - getLogSumExp() + whole);
}

Expr MergedLevels::sum(function_ref<Expr(Expr)> term) const {
  auto add = [&](Expr shard, ArrayRef<Expr> sofar) -> Exprs {
    return {sofar[0] + term(shard)};
  };
  return e.loop(0, numShards, 1, e.f32(0), add)[0];
}
