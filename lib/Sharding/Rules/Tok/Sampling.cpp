//===- Sampling.cpp - Rules for penalties, biases and sampling ------------===//

#include "Dialect/Tok/Utils/Sampling.h"
#include "Sharding/Rules/Rules.h"
#include "SplitSample.h"
#include "VocabShard.h"

using namespace mlir;
using namespace mlir::tok;

//===----------------------------------------------------------------------===//
// Penalties and biases
//===----------------------------------------------------------------------===//

static SmallVector<Value> buildListEdit(Operation *op, OpShard &shard) {
  for (unsigned list : llvm::seq(1, isa<PenalizeOp>(op) ? 3 : 2))
    shard.fillPadding(
        list,
        shard.getIntegerAttr(getElementTypeOrSelf(op->getOperand(list)), -1));
  return cloneVocabOp(cast<VocabOpInterface>(op), shard, 0,
                      getRank(op->getResult(0)) - 1)
      ->getResults();
}

//===----------------------------------------------------------------------===//
// Sampling
//===----------------------------------------------------------------------===//

static ShardingRule getSampleRule(SampleOp op) {
  int64_t column = getRank(op.getResult());
  ShardingRule rule;
  passRows(rule, op, column);
  // The mass of the best k columns needs the k-th, which no bounded list would
  // hold.
  if (!needsOnlyTopK(op) || !op.getTopP() || getListedTopK(op) > 0 ||
      getFixedShortlist(op) > 0)
    rule.add(FactorKind::Merge, operandDim(0, column));
  return rule;
}

/// The rows of padding become idle.
static Value getIdlePadding(SampleOp op, OpShard &shard) {
  int64_t rank = getRank(op.getResult());
  Value positions =
      shard.getOperand(op.getPositionsMutable().getOperandNumber());
  auto padded = llvm::filter_to_vector(llvm::seq(rank), [&](int64_t dim) {
    return shard.mayHavePadding(0, dim);
  });
  if (padded.empty())
    return positions;
  Exprs rows = shard.dims(shard.getOperand(0));
  rows.pop_back();
  auto body = [&](ArrayRef<Expr> at, ArrayRef<Expr> position) {
    Expr isReal = shard.i1(true);
    for (int64_t dim : padded)
      isReal = isReal & (at[dim] < shard.getPaddingStart(0, dim));
    return select(isReal, position[0], -1);
  };
  return shard.generate(rows, getElementTypeOrSelf(positions), positions, body);
}

static SmallVector<Value> buildSample(SampleOp op, OpShard &shard) {
  Value positions = getIdlePadding(op, shard);
  auto local = cast<SampleOp>(shard.cloneOp());
  local.getPositionsMutable().assign(positions);
  if (!shard.isSplit(0, getRank(op.getResult())))
    return {local};
  Value tokens = shard.castTo(
      sampleFromShards(shard, local, getFixedShortlist(op)), local.getType());
  local.erase();
  return {tokens};
}

void tok::registerSamplingRules(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, TokDialect *) {
    attachRule<PenalizeOp, getColumnwiseRule<PenalizeOp>, buildListEdit>(
        context);
    attachRule<LogitBiasOp, getColumnwiseRule<LogitBiasOp>, buildListEdit>(
        context);
    attachRule<SampleOp, getSampleRule, buildSample>(context);
  });
}
