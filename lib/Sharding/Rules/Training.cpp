//===- Training.cpp - Rules for gradients, max-norm and the loss ----------===//

#include "Rules.h"
#include "Vocab.h"
#include "tokir/Dialect/Tok/Utils/TrainingFormulas.h"

using namespace mlir;
using namespace mlir::tok;

static constexpr double kInfinity = std::numeric_limits<double>::infinity();

namespace {
/// Ids whose padding holds `skipped`, which the local op must leave out.
struct PaddedIds {
  Value ids;
  std::optional<int64_t> skipped;
};
} // namespace

/// A lookup may fill its padding with any good id. Here that would count.
static PaddedIds skipPadding(OpShard &shard, unsigned operand,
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

static bool isAnySplit(OpShard &shard, unsigned operand) {
  return llvm::any_of(llvm::seq(getRank(shard.getOperand(operand))),
                      [&](int64_t dim) { return shard.isSplit(operand, dim); });
}

//===----------------------------------------------------------------------===//
// The gradients of a table
//===----------------------------------------------------------------------===//

constexpr unsigned kGrad = 0;
constexpr unsigned kIds = 1;
constexpr unsigned kNumRows = 2;

template <typename OpT>
static ShardingRule getTableGradRule(OpT op) {
  int64_t column = getRank(op.getGrad()) - 1;
  ShardingRule rule;
  for (int64_t dim : llvm::seq(column))
    rule.add(FactorKind::Reduction,
             {operandDim(kGrad, dim), operandDim(kIds, dim)});
  rule.add(FactorKind::PassThrough,
           {operandDim(kGrad, column), resultDim(0, 1)});
  if (!op.getShardOffset()) {
    Factor &rows = rule.add(FactorKind::PassThrough, resultDim(0, 0));
    if (op.getType().isDynamicDim(0))
      rows.sizeOperand = kNumRows;
  }
  return rule;
}

/// Copies `op` for this rank's rows.
template <typename OpT>
static OpT cloneForRows(OpT op, OpShard &shard) {
  ArrayRef<int16_t> axes = shard.getResultAxes(0, 0);
  if (shard.getGrid().getNumShards(axes) == 1)
    return cast<OpT>(shard.cloneOp());
  OpFoldResult rows = shard.translate(op.getNumRows()).front();
  auto local = cast<OpT>(
      cloneAsVocabShard(op, shard, rows, shard.shardOffset(rows, axes)));
  if (isa<Value>(rows)) {
    OpBuilder::InsertionGuard guard(shard);
    shard.setInsertionPoint(local);
    local->setOperand(kNumRows, cast<Value>(shard.shardSize(rows, axes)));
  }
  return local;
}

template <typename OpT>
static SmallVector<Value> buildTableGrad(OpT op, OpShard &shard) {
  PaddedIds padded = skipPadding(shard, kIds, op.getPadId());
  OpT sums = cloneForRows(op, shard);
  sums.getIdsMutable().assign(padded.ids);
  if (padded.skipped)
    sums.setPadId(padded.skipped);
  if (!op.getScaleGradByFreq() || !isAnySplit(shard, kIds))
    return {sums};

  // The counts are the whole batch's: the gradient of ones, for all the ids.
  RankedTensorType type = sums.getType(), wide = type.clone(shard.getF32Type());
  sums.setScaleGradByFreq(false);
  sums.getResult().setType(wide);
  Value allIds =
      shard.gatherOperand(kIds, "the ids that scale_grad_by_freq counts");
  Exprs tokens = shard.dims(allIds);
  tokens.truncate(getRank(op.getGrad()) - 1);
  Value ones = shard.filled(append(tokens, 1), shard.f32(1));
  OpT counts = cloneForRows(op, shard);
  counts.getGradMutable().assign(ones);
  counts.getIdsMutable().assign(allIds);
  counts.setScaleGradByFreq(false);
  counts.getResult().setType(withDimSize(wide, 1, 1));

  auto divide = [&](ArrayRef<Expr> at, Expr sum) {
    Expr count = shard.load(counts, {at[0], 0});
    return (sum / max(count, 1.0)).to(type.getElementType());
  };
  return {shard.castTo(shard.map(sums, type.getElementType(), divide), type)};
}

/// Which rows there are depends on all the tokens, so those are gathered.
static ShardingRule getSparseGradRule(EmbeddingSparseGradOp op) {
  ShardingRule rule;
  rule.add(FactorKind::PassThrough,
           {operandDim(kGrad, getRank(op.getGrad()) - 1), resultDim(1, 1)});
  return rule;
}

//===----------------------------------------------------------------------===//
// Max-norm
//===----------------------------------------------------------------------===//

constexpr unsigned kTable = 0;

static ShardingRule getRenormRule(EmbeddingRenormOp op) {
  ShardingRule rule;
  if (!op.getShardOffset())
    rule.add(FactorKind::PassThrough, {operandDim(kTable, 0), resultDim(0, 0)});
  rule.add(op.getNorms() ? FactorKind::PassThrough : FactorKind::Merge,
           {operandDim(kTable, 1), resultDim(0, 1)});
  // Each copy of a row must see every id, or the copies would drift apart.
  if (!op.getNorms())
    for (int64_t dim : llvm::seq(getRank(op.getIds())))
      rule.add(FactorKind::Merge, operandDim(kIds, dim));
  rule.stationary = {kTable};
  return rule;
}

/// The norm of each id's whole row, of which `local` has some columns.
static Value findNorms(EmbeddingRenormOp local, OpShard &shard) {
  RowNorm norm(local);
  RankedTensorType table = local.getTable().getType();
  SmallVector<int64_t> shape(local.getIds().getType().getShape());
  shape.push_back(table.getDimSize(1));
  Value rows = EmbeddingOp::create(
      shard, table.clone(shape), local.getTable(), local.getIds(),
      local.getShardOperands(), local.getPadIdAttr(), local.getVocabSizeAttr());
  Expr end = shard.getPaddingStart(kTable, 1);
  auto add = [&](ArrayRef<Expr> at, Expr x, ArrayRef<Expr> terms) -> Exprs {
    return {select(at.back() < end, norm.combine(terms[0], norm.getTerm(x)),
                   terms[0])};
  };
  Value terms =
      shard.allReduce(shard.reduceRows(rows, norm.getIdentity(shard), add)[0],
                      shard.getAxes(kTable, 1), norm.getReduction(),
                      "finishes each row's norm in tok.embedding_renorm");
  return shard.map(terms, shard.getF32Type(),
                   [&](ArrayRef<Expr>, Expr all) { return norm.finish(all); });
}

static SmallVector<Value> buildRenorm(EmbeddingRenormOp op, OpShard &shard) {
  Value ids = shard.gatherOperand(kIds, "the ids of tok.embedding_renorm");
  auto local = cast<EmbeddingRenormOp>(cloneVocabOp(op, shard, kTable, 0));
  local.getIdsMutable().assign(ids);
  if (shard.isSplit(kTable, 1) && !op.getNorms()) {
    OpBuilder::InsertionGuard guard(shard);
    shard.setInsertionPoint(local);
    local->insertOperands(kIds + 1, findNorms(local, shard));
  }
  return {local};
}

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
      return Target(local, other, target).getWeight();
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

void tok::registerTrainingRules(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, TokDialect *) {
    attachRule<EmbeddingGradOp, getTableGradRule<EmbeddingGradOp>,
               buildTableGrad<EmbeddingGradOp>>(context);
    attachRule<CodebookSumGradOp, getTableGradRule<CodebookSumGradOp>,
               buildTableGrad<CodebookSumGradOp>>(context);
    attachRule<EmbeddingSparseGradOp, getSparseGradRule>(context);
    attachRule<EmbeddingRenormOp, getRenormRule, buildRenorm>(context);
    attachRule<GroupedTopKGradOp, getRouterGradRule, buildRouterGrad>(context);
    attachRule<CrossEntropyOp, getLossRule, buildLoss>(context);
    attachRule<CrossEntropyGradOp, getLossGradRule, buildLossGrad>(context);
  });
}
