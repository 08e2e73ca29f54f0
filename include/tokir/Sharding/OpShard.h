//===- OpShard.h - One rank's part of an op ---------------------*- C++ -*-===//

#ifndef TOKIR_SHARDING_OPSHARD_H
#define TOKIR_SHARDING_OPSHARD_H

#include "tokir/Sharding/GridEmitter.h"

#include "mlir/IR/IRMapping.h"

namespace mlir::tok {

/// What `ShardingRuleOpInterface::buildShard` builds with. The operands are
/// already split as the op's rule asks. The op itself still has its whole types
/// and its old operands, which the new code must not use.
class OpShard : public GridEmitter {
public:
  /// `outer` maps each value that the op's regions capture.
  OpShard(Operation *op, const OpBuilder &builder, const Grid &grid,
          SmallVector<ShardedValue> operands, SmallVector<Type> resultTypes,
          ArrayRef<Layout> resultLayouts, IRMapping &outer)
      : GridEmitter(op->getLoc(), builder, grid), op(op),
        operands(std::move(operands)), resultTypes(std::move(resultTypes)),
        resultLayouts(resultLayouts), outer(outer) {}

  Value getOperand(unsigned operand) const { return operands[operand].local; }
  RankedTensorType getResultType(unsigned result) const {
    return cast<RankedTensorType>(resultTypes[result]);
  }
  ArrayRef<int16_t> getResultAxes(unsigned result, int64_t dim) const {
    return resultLayouts[result].dims[dim];
  }
  /// All of an operand. `subject` names it in the collectives' reasons.
  Value gatherOperand(unsigned operand, const Twine &subject) {
    const ShardedValue &value = operands[operand];
    return reshard(value, Layout::whole(value.sizes.size()), subject);
  }
  /// Translates sizes and offsets that are attributes or operands of the op.
  SmallVector<OpFoldResult> translate(ArrayRef<OpFoldResult> values) const;

  // These describe one dimension of an operand.
  ArrayRef<int16_t> getAxes(unsigned operand, int64_t dim) const {
    return operands[operand].layout.dims[dim];
  }
  int64_t getNumShards(unsigned operand, int64_t dim) const {
    return getGrid().getNumShards(getAxes(operand, dim));
  }
  bool isSplit(unsigned operand, int64_t dim) const {
    return getNumShards(operand, dim) > 1;
  }
  OpFoldResult getGlobalSize(unsigned operand, int64_t dim) const {
    return operands[operand].sizes[dim];
  }
  Expr getOffset(unsigned operand, int64_t dim) {
    return shardOffset(getGlobalSize(operand, dim), getAxes(operand, dim));
  }
  bool mayHavePadding(unsigned operand, int64_t dim) const;
  /// The positions below this are not padding. It may be negative.
  Expr getPaddingStart(unsigned operand, int64_t dim);

  /// Replaces an operand by one whose padding holds `element`.
  void fillPadding(unsigned operand, TypedAttr element);

  /// Copies the op onto the local operands, with the local result types.
  Operation *cloneOp(ValueRange extraOperands = {});

private:
  Operation *op;
  SmallVector<ShardedValue> operands;
  SmallVector<Type> resultTypes;
  ArrayRef<Layout> resultLayouts;
  IRMapping &outer;
};

} // namespace mlir::tok

#endif // TOKIR_SHARDING_OPSHARD_H
