//===- VocabShard.cpp - The shard-local form of an op ---------------------===//

#include "VocabShard.h"
#include "Support/Limits.h"
#include "Support/Tensors.h"

using namespace mlir;
using namespace mlir::tok;

Operation *tok::cloneAsVocabShard(VocabOpInterface op, OpShard &shard,
                                  OpFoldResult extent, Value offset) {
  if (op.getVocabSize())
    return shard.cloneOp(offset);
  if (auto dynamic = dyn_cast<Value>(extent))
    return shard.cloneOp({dynamic, offset});
  Operation *local = shard.cloneOp(offset);
  local->setAttr("vocab_size",
                 shard.getI64IntegerAttr(*getConstantIntValue(extent)));
  return local;
}

Operation *tok::cloneVocabOp(VocabOpInterface op, OpShard &shard,
                             unsigned operand, int64_t dim) {
  if (!shard.isSplit(operand, dim))
    return shard.cloneOp();
  return cloneAsVocabShard(op, shard, shard.getGlobalSize(operand, dim),
                           shard.getOffset(operand, dim));
}

void tok::passRows(ShardingRule &rule, Operation *op, int64_t rank) {
  auto hasRows = [&](unsigned operand) {
    return getRank(op->getOperand(operand)) >= rank;
  };
  rule.passLeadingDims(rank,
                       llvm::filter_to_vector(getTensorOperands(op), hasRows),
                       llvm::to_vector(llvm::seq(op->getNumResults())));
}

PaddedIds tok::skipPadding(OpShard &shard, unsigned operand,
                           std::optional<int64_t> skipped) {
  Value ids = shard.getOperand(operand);
  auto isPadded = [&](int64_t dim) {
    return shard.mayHavePadding(operand, dim);
  };
  if (llvm::none_of(llvm::seq(getRank(ids)), isPadded))
    return {ids, skipped};

  constexpr int64_t kUnlikelyId = std::numeric_limits<int64_t>::min() + 1;
  int64_t filler = skipped.value_or(kUnlikelyId);
  auto body = [&](ArrayRef<Expr> at, Expr id) {
    id = id.toI64();
    // A real id that happens to be the filler stays bad.
    if (!skipped)
      id = select(id == filler, id - 1, id);
    for (int64_t dim :
         llvm::make_filter_range(llvm::seq(getRank(ids)), isPadded))
      id = select(at[dim] < shard.getPaddingStart(operand, dim), id, filler);
    return id;
  };
  return {shard.map(ids, shard.getI64Type(), body), filler};
}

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
