//===- ExpandRareMath.cpp - Math ops that a target lacks ------------------===//
//
// Upstream has no lowering of math.isnormal, none of math.isinf for a CPU, and
// one of math.sincos for a GPU that takes no vectors.
//
//===----------------------------------------------------------------------===//

#include "PassDetail.h"
#include "Support/Limits.h"
#include "Workarounds/Workarounds.h"

using namespace mlir;
using namespace mlir::tok;

static Exprs expand(Emitter &e, Operation *op) {
  Expr x = e(op->getOperand(0));
  if (isa<math::SincosOp>(op))
    return {e.emit<math::SinOp>(Value(x)), e.emit<math::CosOp>(Value(x))};
  if (isa<math::IsNaNOp>(op))
    return {isNaN(x)};
  Expr size = abs(x);
  if (isa<math::IsInfOp>(op))
    return {size == kInfinity};
  if (isa<math::IsFiniteOp>(op))
    return {size < kInfinity};
  APFloat smallest = APFloat::getSmallestNormalized(
      cast<FloatType>(x.getType()).getFloatSemantics());
  return {(size >= smallest.convertToDouble()) & (size < kInfinity)};
}

void tok::expandRareMath(Operation *root) {
  for (Operation *op : collect<Operation *>(root)) {
    if (!isa<math::IsFiniteOp, math::IsInfOp, math::IsNaNOp, math::IsNormalOp,
             math::SincosOp>(op))
      continue;
    // An op on 8-bit floats is refused later, by its own name.
    auto type = dyn_cast<FloatType>(op->getOperand(0).getType());
    if (!type || type.getWidth() < 16)
      continue;
    Emitter e(op);
    op->replaceAllUsesWith(e.unwrap(expand(e, op)));
    op->erase();
  }
}
