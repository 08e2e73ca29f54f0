//===- Elementwise.cpp - Rules for arith and math -------------------------===//

#include "Sharding/Rules/Rules.h"
#include "Support/Elements.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace mlir::tok;

/// A factor that could be infinite will not do: the ranks whose term is zero
/// would add a NaN.
static bool isFiniteConstant(Value value) {
  TypedAttr constant = getUniformConstant(value);
  auto real = dyn_cast_if_present<FloatAttr>(constant);
  return real ? real.getValue().isFinite() : constant != nullptr;
}

SmallVector<unsigned, 2> tok::getLinearOperands(Operation *op) {
  // A collective need not wrap a sum of bits around, as arith does.
  if (op->getNumResults() != 1 ||
      getElementTypeOrSelf(op->getResult(0)).isInteger(1))
    return {};
  // The terms may overflow where their sum does not.
  auto integer = dyn_cast<arith::ArithIntegerOverflowFlagsInterface>(op);
  if (integer && (integer.hasNoSignedWrap() || integer.hasNoUnsignedWrap()))
    return {};

  if (isa<arith::AddFOp, arith::SubFOp, arith::AddIOp, arith::SubIOp>(op))
    return {0, 1};
  if (isa<arith::NegFOp, arith::ExtFOp>(op))
    return {0};
  if (isa<arith::SelectOp>(op))
    return {1, 2};
  if (isa<arith::MulFOp, arith::MulIOp>(op))
    for (unsigned operand : {0, 1})
      if (isFiniteConstant(op->getOperand(1 - operand)))
        return {operand};
  if (isa<arith::DivFOp>(op)) {
    auto divisor =
        dyn_cast_if_present<FloatAttr>(getUniformConstant(op->getOperand(1)));
    if (divisor && divisor.getValue().isFiniteNonZero())
      return {0};
  }
  return {};
}

static ShardingRule getElementwiseRule(Operation *op) {
  SmallVector<unsigned, 2> operands = getTensorOperands(op);
  if (operands.empty())
    return {};
  ShardingRule rule;
  rule.passLeadingDims(getRank(op->getResult(0)), operands,
                       llvm::to_vector(llvm::seq(op->getNumResults())));
  rule.addends = getLinearOperands(op);
  return rule;
}

static SmallVector<Value> buildElementwise(Operation *op, OpShard &shard) {
  // Of these ops only an integer division can trap, and 1 / 1 does not.
  if (!isSafeOnAnyElements(op))
    for (unsigned operand : getTensorOperands(op))
      shard.fillPadding(operand, shard.getOneAttr(getElementTypeOrSelf(
                                     op->getOperand(operand))));
  return shard.cloneOp()->getResults();
}

template <typename DialectT>
static void attachRules(MLIRContext *, DialectT *dialect) {
  attachToAll<RuleModel<Operation *, getElementwiseRule, buildElementwise>>(
      dialect,
      [](OperationName name) { return name.hasTrait<OpTrait::Elementwise>(); });
}

void tok::registerElementwiseRules(DialectRegistry &registry) {
  registry.addExtension(attachRules<arith::ArithDialect>);
  registry.addExtension(attachRules<math::MathDialect>);
}
