//===- Segments.h - Runs of tokens that are planned apart -------*- C++ -*-===//

#ifndef TOKIR_LIB_SHARDING_RULES_TOK_SEGMENTS_H
#define TOKIR_LIB_SHARDING_RULES_TOK_SEGMENTS_H

#include "Support/Tensors.h"
#include "tokir/Sharding/ShardingRule.h"

namespace mlir::tok {

/// The segments run through the first dimension of every tensor of the op, and
/// can be split where each rank gets whole ones.
inline void addSegmentFactor(ShardingRule &rule, Operation *op,
                             int64_t segments,
                             FactorKind kind = FactorKind::PassThrough) {
  Factor &factor = rule.add(kind, {});
  for (auto [index, type] : llvm::enumerate(op->getOperandTypes()))
    if (isa<RankedTensorType>(type))
      factor.dims.push_back(operandDim(index, 0));
  for (OpResult result : op->getResults())
    if (getRank(result) > 0)
      factor.dims.push_back(resultDim(result.getResultNumber(), 0));
  factor.isScaled = true;
  factor.canSplit = [segments](int64_t numShards) {
    return segments % numShards == 0;
  };
}

} // namespace mlir::tok

#endif // TOKIR_LIB_SHARDING_RULES_TOK_SEGMENTS_H
