//===- Vocab.cpp - Rules for lookups, masks, top-k and routing ------------===//
//
// The token dimensions of all these ops pass through. A split vocabulary takes
// the op's shard-local form.
//
//===----------------------------------------------------------------------===//

#include "Vocab.h"

#include "Rules.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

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

//===----------------------------------------------------------------------===//
// Lookups
//===----------------------------------------------------------------------===//

constexpr unsigned kTable = 0;
constexpr unsigned kIds = 1;

static ShardingRule getLookupRule(Operation *op) {
  int64_t column = getRank(op->getResult(0)) - 1;
  ShardingRule rule;
  rule.passLeadingDims(column, {kIds}, {0});
  rule.add(FactorKind::PassThrough,
           {operandDim(kTable, 1), resultDim(0, column)});
  if (!cast<VocabOpInterface>(op).getShardOffset())
    rule.add(FactorKind::Reduction, operandDim(kTable, 0));
  // A table is split because no one rank should have to hold it.
  rule.stationary = {kTable};
  return rule;
}

template <typename OpT>
static SmallVector<Value> buildLookup(OpT op, OpShard &shard) {
  Type idType = op.getIds().getType().getElementType();
  int64_t harmless = std::optional<int64_t>(op.getPadId()).value_or(0);
  if (!llvm::isIntN(idType.getIntOrFloatBitWidth(), harmless))
    harmless = 0;
  shard.fillPadding(kIds, shard.getIntegerAttr(idType, harmless));
  return cloneVocabOp(op, shard, kTable, 0)->getResults();
}

//===----------------------------------------------------------------------===//
// Masks
//===----------------------------------------------------------------------===//

static ShardingRule getMaskRule(Operation *op) {
  int64_t column = getRank(op->getResult(0)) - 1;
  ShardingRule rule;
  if (isa<TokenMaskOp>(op))
    rule.passLeadingDims(column, {0, 1}, {0});
  else
    rule.passLeadingDims(column, {0}, {0});
  if (!cast<VocabOpInterface>(op).getShardOffset())
    rule.add(FactorKind::PassThrough,
             {operandDim(0, column), resultDim(0, column)});
  return rule;
}

static SmallVector<Value> buildMask(Operation *op, OpShard &shard) {
  int64_t column = getRank(op->getResult(0)) - 1;
  return cloneVocabOp(cast<VocabOpInterface>(op), shard, 0, column)
      ->getResults();
}

//===----------------------------------------------------------------------===//
// Selection
//===----------------------------------------------------------------------===//

static ShardingRule getRouterRule(Operation *op) {
  ShardingRule rule;
  rule.passLeadingDims(getRank(op->getOperand(0)) - 1, {0}, {0, 1});
  return rule;
}

static ShardingRule getTopKRule(TopKOp op) {
  ShardingRule rule = getRouterRule(op);
  if (!op.getShardOffset())
    rule.add(FactorKind::Merge, operandDim(0, getRank(op.getInput()) - 1));
  return rule;
}

/// Returns this shard's best columns. Each is one i64, with the value's bits
/// above the global index, so that one collective carries both.
static Value findCandidates(TopKOp op, OpShard &shard, int64_t column) {
  // Never more than the shard is wide. A shard then runs out of candidates only
  // where the vocabulary ends, so no filler comes before a real -inf.
  Expr count = min(shard.dim(shard.getOperand(0), column), op.getK());
  int64_t k = std::max<int64_t>(count.getConstant().value_or(op.getK()), 1);
  auto local = cast<TopKOp>(cloneVocabOp(op, shard, 0, column));
  local.setK(k);
  for (Value result : local->getResults())
    result.setType(
        withDimSize(cast<RankedTensorType>(result.getType()), column, k));

  Exprs sizes = shard.dims(local.getValues());
  sizes.back() = count;
  auto pack = [&](ArrayRef<Expr> position, ArrayRef<Expr>) {
    Expr value = shard.load(local.getValues(), position);
    Expr index = shard.load(local.getIndices(), position);
    Type bits = shard.getIntegerType(value.getType().getIntOrFloatBitWidth());
    return (value.bitcast(bits).toI64() << 32) | (index.toI64() & 0xffffffffLL);
  };
  return shard.generate(sizes, shard.getI64Type(), {}, pack);
}

/// The gathered candidates are in the order of the shards, and of equal values
/// in one shard the lower index comes first. So ties fall as they would have.
static SmallVector<Value> buildTopK(TopKOp op, OpShard &shard) {
  int64_t column = getRank(op.getInput()) - 1;
  if (!shard.isSplit(0, column))
    return shard.cloneOp()->getResults();

  Value candidates = shard.allGather(
      findCandidates(op, shard, column), shard.getAxes(0, column), column,
      "merges each shard's best columns in tok.topk");
  Type type = op.getValues().getType().getElementType();
  Type bits = shard.getIntegerType(type.getIntOrFloatBitWidth());
  Value values = shard.generate(shard.dims(candidates), type, candidates,
                                [&](ArrayRef<Expr>, ArrayRef<Expr> in) {
                                  return (in[0] >> 32).to(bits).bitcast(type);
                                });
  auto best = TopKOp::create(shard, shard.getResultType(0),
                             shard.getResultType(1), values, ValueRange(),
                             op.getKAttr(), /*vocab_size=*/nullptr);
  auto unpackIndex = [&](ArrayRef<Expr> position, ArrayRef<Expr> in) {
    Exprs winner = append(position.drop_back(), in[0].toIndex());
    return shard.load(candidates, winner).toI32();
  };
  Value winners = best.getIndices();
  Expr indices = shard.generate(shard.dims(winners), shard.getI32Type(),
                                winners, unpackIndex);
  return {best.getValues(), shard.castTo(indices, winners.getType())};
}

void tok::registerVocabRules(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, TokDialect *) {
    attachRule<EmbeddingOp, getLookupRule, buildLookup<EmbeddingOp>>(context);
    attachRule<CodebookSumOp, getLookupRule, buildLookup<CodebookSumOp>>(
        context);
    attachRule<VocabMaskOp, getMaskRule, buildMask>(context);
    attachRule<TokenMaskOp, getMaskRule, buildMask>(context);
    attachRule<TopKOp, getTopKRule, buildTopK>(context);
    attachRule<GroupedTopKOp, getRouterRule>(context);
  });
}
