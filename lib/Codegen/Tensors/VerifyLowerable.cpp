//===- VerifyLowerable.cpp - Ops that no target can run -------------------===//

#include "PassDetail.h"
#include "Tensors/Rewrites.h"

using namespace mlir;
using namespace mlir::tok;

/// What to write in place of `op`, if it has no lowering.
static StringRef getReplacement(Operation *op) {
  if (isa<tensor::GatherOp>(op))
    return "tok.embedding, or tensor.extract in a linalg.generic";
  if (isa<tensor::ScatterOp>(op))
    return "tok.pad, or tensor.insert in a loop";
  if (isa<linalg::PackOp, linalg::UnPackOp>(op))
    return "a reshape and linalg.transpose";
  if (isa<math::ClampFOp>(op))
    return "arith.maximumf and arith.minimumf";
  if (isa<math::IPowIOp>(op))
    return "arith.muli in a loop";
  if (isa<arith::ScalingExtFOp, arith::ScalingTruncFOp>(op))
    return "a conversion and a product";
  return {};
}

static LogicalResult verifyHasLowering(Operation *op) {
  if (StringRef replacement = getReplacement(op); !replacement.empty())
    return op->emitOpError("cannot be compiled: use ") << replacement;
  if (!isa_and_present<arith::ArithDialect, math::MathDialect>(
          op->getDialect()) ||
      isa<arith::BitcastOp, arith::ConstantOp, arith::SelectOp>(op))
    return success();
  for (Value value : llvm::concat<Value>(op->getOperands(), op->getResults()))
    if (Type type = getElementTypeOrSelf(value); type.isFloat(8))
      return op->emitOpError("cannot be compiled for ")
             << type
             << ": 8-bit floats can only be moved, selected and bitcast";
  return success();
}

LogicalResult tok::verifyLowerable(Operation *root) {
  auto verify = [](Operation *op) -> WalkResult {
    return verifyHasLowering(op);
  };
  return failure(root->walk(verify).wasInterrupted());
}
