//===- ExpandIntegerPowers.cpp - Powers with an integer exponent ----------===//
//
// Upstream lowers math.fpowi to a call of libdevice's powi whatever the width
// of the exponent, though that function takes an i32.
//
//===----------------------------------------------------------------------===//

#include "PassDetail.h"
#include "Support/Elements.h"
#include "Workarounds/Workarounds.h"

using namespace mlir;
using namespace mlir::tok;

static Expr raise(Expr base, Expr exponent) {
  Emitter &e = base.getEmitter();
  if (exponent.getConstant() == 2)
    return base * base;
  // An f32 holds the integers up to 2^24.
  std::optional<int64_t> known = exponent.getConstant();
  bool fitsF32 = known ? llvm::isInt<24>(*known)
                       : exponent.getType().getIntOrFloatBitWidth() <= 24;
  Expr wide = fitsF32 && !base.getType().isF64() ? base.toF32()
                                                 : base.to(e.getF64Type());
  Expr power = e.emit<math::PowFOp>(
      Value(abs(wide)),
      Value(e.emit<arith::SIToFPOp>(wide.getType(), Value(exponent))));
  // As a float, a large exponent no longer shows whether it is odd.
  Expr signedPower = e.emit<math::CopySignOp>(Value(power), Value(wide));
  return select((exponent & 1) != 0, signedPower, power).to(base.getType());
}

void tok::expandIntegerPowers(Operation *root) {
  for (auto op : collect<math::FPowIOp>(root)) {
    if (isa<ShapedType>(op.getType()))
      continue;
    Emitter e(op);
    TypedAttr constant = getUniformConstant(op.getRhs());
    op.replaceAllUsesWith(Value(raise(
        e(op.getLhs()), constant ? e.constant(constant) : e(op.getRhs()))));
    op.erase();
  }
}
