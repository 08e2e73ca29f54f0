//===- VocabShard.cpp - The shard-local form of an op ---------------------===//

#include "VocabShard.h"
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

ShardingRule tok::getRowSummaryRule(Operation *op) {
  int64_t column = getRank(op->getOperand(0)) - 1;
  ShardingRule rule;
  passRows(rule, op, column);
  if (!cast<VocabOpInterface>(op).getShardOffset())
    rule.add(FactorKind::Merge, operandDim(0, column));
  return rule;
}

ShardingRule tok::getColumnwiseRule(Operation *op, unsigned logits) {
  int64_t column = getRank(op->getResult(0)) - 1;
  ShardingRule rule;
  passRows(rule, op, column);
  if (!cast<VocabOpInterface>(op).getShardOffset())
    rule.add(FactorKind::PassThrough,
             {operandDim(logits, column), resultDim(0, column)});
  return rule;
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
