//===- Embedding.cpp - Rules for lookups and their gradients --------------===//

#include "Dialect/Tok/Utils/Embedding.h"
#include "Sharding/Rules/Rules.h"
#include "VocabShard.h"

using namespace mlir;
using namespace mlir::tok;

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
// The gradients of a table
//===----------------------------------------------------------------------===//

static bool isAnySplit(OpShard &shard, unsigned operand) {
  return llvm::any_of(llvm::seq(getRank(shard.getOperand(operand))),
                      [&](int64_t dim) { return shard.isSplit(operand, dim); });
}

constexpr unsigned kGrad = 0;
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
static SmallVector<Value> buildDenseGrad(OpT op, OpShard &shard) {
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

void tok::registerEmbeddingRules(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, TokDialect *) {
    attachRule<EmbeddingOp, getLookupRule, buildLookup<EmbeddingOp>>(context);
    attachRule<CodebookSumOp, getLookupRule, buildLookup<CodebookSumOp>>(
        context);
    attachRule<EmbeddingGradOp, getTableGradRule<EmbeddingGradOp>,
               buildDenseGrad<EmbeddingGradOp>>(context);
    attachRule<CodebookSumGradOp, getTableGradRule<CodebookSumGradOp>,
               buildDenseGrad<CodebookSumGradOp>>(context);
    attachRule<EmbeddingSparseGradOp, getSparseGradRule>(context);
    attachRule<EmbeddingRenormOp, getRenormRule, buildRenorm>(context);
  });
}
