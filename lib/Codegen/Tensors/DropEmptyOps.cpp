//===- DropEmptyOps.cpp - Ops that compute no element ---------------------===//

#include "PassDetail.h"
#include "Support/Tensors.h"
#include "Tensors/Rewrites.h"

using namespace mlir;
using namespace mlir::tok;

static bool isEmptyTensor(Type type) {
  return isa<TensorType>(type) && hasNoElements(type);
}

static void dropIfEmpty(Operation *op) {
  bool isEmpty = isa<tensor::CollapseShapeOp>(op)
                     ? isEmptyTensor(op->getOperand(0).getType())
                     : llvm::all_of(op->getResultTypes(), isEmptyTensor);
  if (!isEmpty || op->getNumResults() == 0 || isa<tensor::EmptyOp>(op) ||
      !isMemoryEffectFree(op))
    return;
  Emitter e(op);
  ReifiedRankedShapedTypeDims shapes;
  if (failed(reifyResultShapes(e, op, shapes)))
    return;
  for (auto [result, sizes] : llvm::zip_equal(op->getResults(), shapes)) {
    Expr empty = e.empty(e.wrap(sizes), getElementTypeOrSelf(result));
    result.replaceAllUsesWith(e.castTo(empty, result.getType()));
  }
  op->erase();
}

void tok::dropEmptyOps(Operation *root) {
  for (Operation *op : collectBackwards<Operation *>(root))
    dropIfEmpty(op);
}
