//===- OpShard.cpp - One rank's part of an op -----------------------------===//

#include "tokir/Sharding/OpShard.h"

#include "Annotations.h"

using namespace mlir;
using namespace mlir::tok;

SmallVector<OpFoldResult>
OpShard::translate(ArrayRef<OpFoldResult> values) const {
  return llvm::map_to_vector(values, [&](OpFoldResult old) -> OpFoldResult {
    if (auto value = dyn_cast<Value>(old))
      return outer.lookup(value);
    return old;
  });
}

bool OpShard::mayHavePadding(unsigned operand, int64_t dim) const {
  std::optional<int64_t> size =
      getConstantIntValue(getGlobalSize(operand, dim));
  return isSplit(operand, dim) &&
         (!size || *size % getNumShards(operand, dim) != 0);
}

Expr OpShard::getPaddingStart(unsigned operand, int64_t dim) {
  Expr offset = getOffset(operand, dim);
  return (*this)(getGlobalSize(operand, dim)) - offset;
}

void OpShard::fillPadding(unsigned operand, TypedAttr element) {
  SmallVector<std::pair<int64_t, Expr>> starts;
  for (int64_t dim : llvm::seq<int64_t>(operands[operand].sizes.size()))
    if (mayHavePadding(operand, dim))
      starts.emplace_back(dim, getPaddingStart(operand, dim));
  if (starts.empty())
    return;

  auto body = [&](ArrayRef<Expr> position, ArrayRef<Expr> in) {
    Expr isReal = i1(true);
    for (auto [dim, start] : starts)
      isReal = isReal & (position[dim] < start);
    return select(isReal, in[0], constant(element));
  };
  Value &local = operands[operand].local;
  local = castTo(generate(dims(local), element.getType(), local, body),
                 local.getType());
}

Operation *OpShard::cloneOp(ValueRange extraOperands) {
  // Cloning maps the results too, and a rule may go on to erase them.
  IRMapping mapping;
  for (Value captured : getCapturedValues(op))
    mapping.map(captured, outer.lookup(captured));
  Operation *local = clone(*op, mapping);
  // One value may be two operands with two layouts, which no mapping can say.
  for (auto [use, operand] : llvm::zip(local->getOpOperands(), operands))
    use.set(operand.local);
  if (!extraOperands.empty())
    local->insertOperands(local->getNumOperands(), extraOperands);
  // They belong to the last group of operands.
  StringRef segmentsName =
      OpTrait::AttrSizedOperandSegments<void>::getOperandSegmentSizeAttr();
  if (!extraOperands.empty() &&
      local->hasTrait<OpTrait::AttrSizedOperandSegments>()) {
    SmallVector<int32_t> sizes(
        local->getAttrOfType<DenseI32ArrayAttr>(segmentsName).asArrayRef());
    sizes.back() += extraOperands.size();
    local->setAttr(segmentsName, getDenseI32ArrayAttr(sizes));
  }
  for (auto [result, type] : llvm::zip(local->getResults(), resultTypes))
    result.setType(type);
  local->removeDiscardableAttr(kResultShardingsAttr);
  return local;
}
