//===- NormalizeConversions.cpp - Float conversions that all happen -------===//
//
// Upstream's emulation of narrow floats marks its conversions so that
// neighbours cancel, which skips a rounding. Its expansion of bf16 converts
// only to and from f32.
//
//===----------------------------------------------------------------------===//

#include "PassDetail.h"
#include "Workarounds/Workarounds.h"

using namespace mlir;
using namespace mlir::tok;

template <typename OpT>
static void normalize(Operation *root) {
  for (OpT op : collect<OpT>(root)) {
    op.removeFastmathAttr();
    Type from = getElementTypeOrSelf(op.getIn());
    Type to = getElementTypeOrSelf(op.getType());
    if ((from.isBF16() && to.isF64()) || (from.isF64() && to.isBF16())) {
      Emitter e(op);
      op.getInMutable().assign(e(op.getIn()).toF32());
    }
  }
}

void tok::normalizeConversions(Operation *root) {
  normalize<arith::ExtFOp>(root);
  normalize<arith::TruncFOp>(root);
}
