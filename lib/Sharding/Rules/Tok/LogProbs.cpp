//===- LogProbs.cpp - Rules for log-probabilities -------------------------===//

#include "Dialect/Tok/Utils/Formulas.h"
#include "Merges.h"
#include "Sharding/Rules/Rules.h"
#include "VocabShard.h"

using namespace mlir;
using namespace mlir::tok;

template <typename OpT>
static OpT cloneWithIds(OpT op, OpShard &shard) {
  Value ids = skipPadding(shard, op.getIdsMutable().getOperandNumber(), -1).ids;
  auto local = cast<OpT>(cloneVocabOp(op, shard,
                                      op.getLogitsMutable().getOperandNumber(),
                                      getRank(op.getIds()) - 1));
  local.getIdsMutable().assign(ids);
  return local;
}

namespace {
/// What a shard sends for a row. Its log-probabilities follow.
enum Term : int64_t {
  kShardLogSumExp,
  kShardEntropy,
  kShardRemainder,
  kNumTerms
};
} // namespace

static SmallVector<Value> buildLogProbs(LogProbsOp op, OpShard &shard) {
  int64_t column = getRank(op.getLogits()) - 1;
  LogProbsOp clone = cloneWithIds(op, shard);
  if (!shard.isSplit(0, column))
    return clone->getResults();
  SmallVector<Type> types(clone->getResultTypes());
  types.resize(1 + kNumTerms, types.back());
  auto local = LogProbsOp::create(shard, types, clone.getOperands(),
                                  clone.getProperties());
  clone.erase();

  Exprs sizes = shard.dims(local.getIds());
  sizes.back() = sizes.back() + int64_t{kNumTerms};
  auto pack = [&](ArrayRef<Expr> at, ArrayRef<Expr> in) {
    Expr entry = at.back() - int64_t{kNumTerms};
    auto load = [&] {
      return shard.load(local.getLogProbs(), append(at.drop_back(), entry));
    };
    return shard.whenElse(
        entry >= 0, load,
        select(at.back() == 0, in[0], select(at.back() == 1, in[1], in[2])));
  };
  Findings terms(shard,
                 shard.generate(sizes, shard.getF32Type(),
                                local.getResults().drop_front(), pack),
                 column, "merges each shard's sums in tok.log_probs");
  auto mergeLevels = [&](ArrayRef<Expr> row) {
    return MergedLevels(
        shard, shard.getNumShards(0, column), [&, row](Expr i) -> Exprs {
          return {terms.load(i, append(row, int64_t{kShardLogSumExp})),
                  terms.load(i, append(row, int64_t{kShardRemainder}))};
        });
  };

  Expr width = shard.dim(local.getLogits(), column);
  VocabWindow window(shard, local, width);
  Exprs results = {shard.map(
      local.getIds(), shard.getF32Type(), [&](ArrayRef<Expr> at, Expr id) {
        auto fromOwner = [&] {
          Expr owner = id.toIndex() / max(width, 1);
          return terms.load(owner, append(at.drop_back(),
                                          at.back() + int64_t{kNumTerms})) +
                 mergeLevels(at.drop_back()).getLogShare(owner);
        };
        return shard.whenElse(inRange(id.toIndex(), window.vocabSize),
                              fromOwner, shard.f32(0));
      })};
  SmallVector<Type> floats(op->getNumResults() - 1, shard.getF32Type());
  results.append(shard.mapToSeveral(
      local.getLogsumexp(), floats, [&](ArrayRef<Expr> row, Expr) {
        MergedLevels levels = mergeLevels(row);
        Expr entropy = levels.sum([&](Expr i) {
          Expr logShare = levels.getLogShare(i), share = exp(logShare);
          return select(
              share == 0, 0.0,
              share * (terms.load(i, append(row, int64_t{kShardEntropy})) -
                       logShare));
        });
        Exprs merged = {levels.getLogSumExp(), entropy, levels.getRemainder()};
        merged.truncate(floats.size());
        return merged;
      }));
  return shard.castTo(results, ArrayRef(types).take_front(results.size()));
}

static SmallVector<Value> buildGrad(LogProbsGradOp op, OpShard &shard) {
  return {cloneWithIds(op, shard)};
}

void tok::registerLogProbsRules(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, TokDialect *) {
    attachRule<LogProbsOp, getRowSummaryRule, buildLogProbs>(context);
    attachRule<LogProbsGradOp, getColumnwiseRule<LogProbsGradOp>, buildGrad>(
        context);
  });
}
