//===- Elements.cpp - What is known of a tensor's elements ----------------===//

#include "Support/Elements.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::tok;

OpFoldResult tok::getSplatElement(Value tensor) {
  auto type = dyn_cast<RankedTensorType>(tensor.getType());
  if (!type || !type.getElementType().isIntOrIndexOrFloat())
    return {};
  if (SplatElementsAttr splat; matchPattern(tensor, m_Constant(&splat)))
    return splat.getSplatValue<Attribute>();
  if (auto splat = tensor.getDefiningOp<tensor::SplatOp>())
    return splat.getInput();
  auto fill = tensor.getDefiningOp<linalg::FillOp>();
  if (fill && fill.value().getType() == type.getElementType())
    return fill.value();
  return {};
}

TypedAttr tok::getUniformConstant(Value value) {
  if (auto argument = dyn_cast<BlockArgument>(value)) {
    auto parent =
        dyn_cast<linalg::LinalgOp>(argument.getOwner()->getParentOp());
    if (!parent || argument.getArgNumber() >= parent.getNumDpsInputs())
      return {};
    return getUniformConstant(parent->getOperand(argument.getArgNumber()));
  }
  Attribute constant;
  if (OpFoldResult element = getSplatElement(value)) {
    if (auto scalar = dyn_cast<Value>(element))
      return getUniformConstant(scalar);
    constant = cast<Attribute>(element);
  } else {
    matchPattern(value, m_Constant(&constant));
  }
  if (isa_and_present<IntegerAttr, FloatAttr>(constant))
    return cast<TypedAttr>(constant);
  return {};
}

bool tok::isZero(Attribute constant) {
  return constant && (matchPattern(constant, m_Zero()) ||
                      matchPattern(constant, m_PosZeroFloat()));
}

static bool mayTrap(Operation *op) {
  // Upstream calls some of these pure.
  if (isa<arith::DivSIOp, arith::DivUIOp, arith::CeilDivSIOp,
          arith::CeilDivUIOp, arith::FloorDivSIOp, arith::RemSIOp,
          arith::RemUIOp>(op)) {
    auto divisor =
        dyn_cast_if_present<IntegerAttr>(getUniformConstant(op->getOperand(1)));
    return !divisor || !divisor.getValue().isStrictlyPositive();
  }
  return isa<math::IPowIOp>(op) || !isMemoryEffectFree(op);
}

bool tok::isSafeOnAnyElements(Operation *op) {
  auto visit = [&](Operation *nested) {
    bool readsTensor = nested != op && llvm::any_of(nested->getOperandTypes(),
                                                    llvm::IsaPred<ShapedType>);
    bool loops = isa<LoopLikeOpInterface>(nested);
    return readsTensor || loops || mayTrap(nested) ? WalkResult::interrupt()
                                                   : WalkResult::advance();
  };
  return !op->walk(visit).wasInterrupted();
}
