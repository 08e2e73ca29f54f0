//===- ShardingRule.cpp - How an op may be split --------------------------===//

#include "tokir/Sharding/ShardingInterface.h"

#include "Support/Tensors.h"

using namespace mlir;
using namespace mlir::tok;

#include "tokir/Sharding/ShardingInterface.cpp.inc"

Factor &ShardingRule::add(FactorKind kind, ArrayRef<Dimension> dims) {
  return factors.emplace_back(Factor{kind, SmallVector<Dimension, 4>(dims)});
}

const Factor *ShardingRule::findFactor(Dimension dim) const {
  for (const Factor &factor : factors)
    if (llvm::is_contained(factor.dims, dim))
      return &factor;
  return nullptr;
}

void ShardingRule::passLeadingDims(int64_t rank, ArrayRef<unsigned> operands,
                                   ArrayRef<unsigned> results) {
  for (int64_t dim = 0; dim < rank; ++dim) {
    Factor &factor = add(FactorKind::PassThrough, {});
    for (unsigned operand : operands)
      factor.dims.push_back(operandDim(operand, dim));
    for (unsigned result : results)
      factor.dims.push_back(resultDim(result, dim));
  }
}

ShardingRule tok::getIdentityRule(int64_t rank, unsigned numOperands) {
  ShardingRule rule;
  llvm::append_range(rule.addends, llvm::seq(numOperands));
  rule.passLeadingDims(rank, rule.addends, {0});
  return rule;
}

ShardingRule tok::getShardingRule(Operation *op) {
  auto withRule = dyn_cast<ShardingRuleOpInterface>(op);
  if (!withRule || groupsMissingDim(op) ||
      llvm::any_of(op->getOperandTypes(), llvm::IsaPred<UnrankedTensorType>) ||
      llvm::any_of(op->getResultTypes(), llvm::IsaPred<UnrankedTensorType>))
    return {};
  return withRule.getShardingRule();
}
