//===- CheapMath.cpp - Fewer instructions than upstream takes -------------===//

#include "GPU/CheapMath.h"
#include "Dialect/Tok/Utils/Formulas.h"
#include "PassDetail.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace mlir;
using namespace mlir::tok;

static Expr mapLanes(Expr values, function_ref<Expr(Expr)> function) {
  Emitter &e = values.getEmitter();
  if (!isa<VectorType>(values.getType()))
    return function(values);
  return e.makeVector(getWidth(values), [&](int64_t lane) {
    return function(e.extract(values, lane));
  });
}

/// Gives `roughExp` and `roughDivide` the special function unit's instructions.
static void lowerRoughMath(Operation *kernels) {
  for (auto op : collect<arith::ArithFastMathInterface>(kernels)) {
    if (!isa<math::ExpOp, arith::DivFOp>(op) ||
        op.getFastMathFlagsAttr().getValue() != arith::FastMathFlags::afn ||
        !getElementTypeOrSelf(op->getResult(0)).isF32())
      continue;
    Emitter e(op);
    auto power = [&](Expr x) {
      return e(LLVM::CallIntrinsicOp::create(
                   e, x.getType(), e.getStringAttr("llvm.nvvm.ex2.approx.ftz"),
                   Value(x))
                   .getResult(0));
    };
    auto invert = [&](Expr x) {
      return e.emit<NVVM::RcpApproxFtzF32Op>(x.getType(), Value(x));
    };
    Expr x = e(op->getOperand(0));
    Value result = isa<math::ExpOp>(op)
                       ? mapLanes(x * llvm::numbers::log2e, power)
                       : x * mapLanes(e(op->getOperand(1)), invert);
    IRRewriter(e).replaceOp(op, result);
  }
}

/// A bf16 is the high half of its f32, so each takes one instruction. LLVM
/// would first move it out of its pair.
static void widenPairs(arith::ExtFOp op) {
  auto type = dyn_cast<VectorType>(op.getIn().getType());
  if (!type || !type.getElementType().isBF16() || type.getRank() != 1 ||
      type.getNumElements() % 2 != 0 ||
      !getElementTypeOrSelf(op.getType()).isF32())
    return;
  Emitter e(op);
  Expr pairs = e.emit<vector::BitCastOp>(
      VectorType::get(type.getNumElements() / 2, e.getI32Type()), op.getIn());
  Expr bits =
      e.emit<vector::InterleaveOp>(Value(pairs << 16), Value(pairs & -0x10000));
  IRRewriter(e).replaceOp(op, Value(bits.bitcast(e.getF32Type())));
}

void tok::useCheapMath(Operation *kernels) {
  lowerRoughMath(kernels);
  llvm::for_each(collect<arith::ExtFOp>(kernels), widenPairs);
}
