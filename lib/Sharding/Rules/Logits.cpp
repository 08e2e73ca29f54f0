//===- Logits.cpp - Rules for the loss, and the gradients of logits -------===//

#include "Dialect/Tok/Utils/TrainingFormulas.h"
#include "Rules.h"
#include "Vocab.h"

using namespace mlir;
using namespace mlir::tok;

static constexpr double kInfinity = std::numeric_limits<double>::infinity();

//===----------------------------------------------------------------------===//
// The router's gradient
//===----------------------------------------------------------------------===//

static ShardingRule getRouterGradRule(GroupedTopKGradOp op) {
  ShardingRule rule;
  rule.passLeadingDims(getRank(op.getLogits()) - 1, {0, 1, 2}, {0});
  return rule;
}

static SmallVector<Value> buildRouterGrad(GroupedTopKGradOp op,
                                          OpShard &shard) {
  shard.fillPadding(op.getIdsMutable().getOperandNumber(),
                    shard.getZeroAttr(op.getIds().getType().getElementType()));
  return shard.cloneOp()->getResults();
}

//===----------------------------------------------------------------------===//
// Cross entropy
//===----------------------------------------------------------------------===//

template <typename OpT>
static OpT cloneLossOp(OpT op, OpShard &shard) {
  Value targets = skipPadding(shard, op.getTargetsMutable().getOperandNumber(),
                              op.getIgnoreIndex())
                      .ids;
  auto local = cast<OpT>(cloneVocabOp(op, shard,
                                      op.getLogitsMutable().getOperandNumber(),
                                      getRank(op.getTargets())));
  local.getTargetsMutable().assign(targets);
  return local;
}

static ShardingRule getLossRule(CrossEntropyOp op) {
  int64_t column = getRank(op.getTargets());
  ShardingRule rule;
  rule.passLeadingDims(column, {0, 1},
                       llvm::to_vector(llvm::seq(op->getNumResults())));
  if (!op.getShardOffset())
    rule.add(FactorKind::Merge, operandDim(0, column));
  return rule;
}

namespace {
/// The results of `tok.cross_entropy`, in their order.
enum LossTerm : int64_t { kLoss, kLogSumExp, kRemainder, kNumLossTerms };
} // namespace

/// One token's results, from the `terms` of each shard and its `weight`.
static Exprs mergeLosses(Emitter &e, int64_t numShards,
                         function_ref<Expr(Expr, LossTerm)> term,
                         function_ref<Expr(Expr)> weight) {
  auto reduce = [&](float initial, function_ref<Expr(Expr, Expr)> add) {
    auto body = [&](Expr i, ArrayRef<Expr> state) -> Exprs {
      return {add(state[0], i)};
    };
    return e.loop(0, numShards, 1, e.f32(initial), body)[0];
  };
  Expr peak =
      reduce(std::numeric_limits<float>::lowest(),
             [&](Expr most, Expr i) { return max(most, term(i, kLogSumExp)); });
  // Measured from the peak, a shard's log-sum-exp has room for its remainder.
  auto getLevel = [&](Expr i) {
    return term(i, kLogSumExp) - peak + term(i, kRemainder);
  };
  Expr whole =
      log(reduce(0, [&](Expr sum, Expr i) { return sum + exp(getLevel(i)); }));
  Expr loss = reduce(0, [&](Expr sum, Expr i) {
    Expr part = weight(i), level = getLevel(i);
    Expr rise = select(level == -kInfinity, kInfinity, whole - level);
    return sum + select(part > 0, term(i, kLoss) + part * rise, 0.0);
  });
  Expr logsumexp = peak + whole;
  return {loss, logsumexp,
          select(whole == -kInfinity, 0.0, peak - logsumexp + whole)};
}

static SmallVector<Value> buildLoss(CrossEntropyOp op, OpShard &shard) {
  int64_t column = getRank(op.getTargets());
  CrossEntropyOp clone = cloneLossOp(op, shard);
  if (!shard.isSplit(0, column))
    return clone->getResults();
  auto local = CrossEntropyOp::create(
      shard, SmallVector<Type>(kNumLossTerms, shard.getResultType(0)),
      clone.getOperands(), clone.getProperties());
  clone.erase();

  Exprs tokens = shard.dims(local.getTargets());
  Value packed = shard.generate(
      append(tokens, int64_t{kNumLossTerms}), shard.getF32Type(),
      local.getResults(), [](ArrayRef<Expr> at, ArrayRef<Expr> in) {
        return select(at.back() == 0, in[0],
                      select(at.back() == 1, in[1], in[2]));
      });
  Value terms =
      shard.allGather(packed, shard.getAxes(0, column), column,
                      "merges each shard's loss in tok.cross_entropy");

  Expr width = shard.dim(local.getLogits(), column);
  VocabWindow window(shard, local, width);
  auto merge = [&](ArrayRef<Expr> token, Expr target) {
    auto term = [&](Expr i, int64_t which) {
      return shard.load(terms,
                        append(token, i * int64_t{kNumLossTerms} + which));
    };
    auto weight = [&](Expr i) {
      VocabWindow other = window;
      other.offset = i * width;
      other.realCount = clamp(window.vocabSize - other.offset, 0, width);
      return LossTarget(local, other, target).getWeight();
    };
    return mergeLosses(shard, shard.getNumShards(0, column), term, weight);
  };
  return llvm::map_to_vector(llvm::seq(op->getNumResults()), [&](unsigned i) {
    Expr result = shard.map(local.getTargets(), shard.getF32Type(),
                            [&](ArrayRef<Expr> token, Expr target) {
                              return merge(token, target)[i];
                            });
    return Value(shard.castTo(result, shard.getResultType(i)));
  });
}

static ShardingRule getLossGradRule(CrossEntropyGradOp op) {
  int64_t column = getRank(op.getTargets());
  ShardingRule rule;
  rule.passLeadingDims(column, {0, 1, 2, 3}, {0});
  if (!op.getShardOffset())
    rule.add(FactorKind::PassThrough,
             {operandDim(1, column), resultDim(0, column)});
  return rule;
}

static SmallVector<Value> buildLossGrad(CrossEntropyGradOp op, OpShard &shard) {
  return {cloneLossOp(op, shard)};
}

void tok::registerLogitRules(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, TokDialect *) {
    attachRule<GroupedTopKGradOp, getRouterGradRule, buildRouterGrad>(context);
    attachRule<CrossEntropyOp, getLossRule, buildLoss>(context);
    attachRule<CrossEntropyGradOp, getLossGradRule, buildLossGrad>(context);
  });
}
