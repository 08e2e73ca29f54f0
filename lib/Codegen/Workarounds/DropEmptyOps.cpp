//===- DropEmptyOps.cpp - Ops that compute no element ---------------------===//
//
// Upstream's verifier refuses any offset into a static size of 0, even 0, and
// upstream cannot bufferize a collapse of such a tensor. So an op that computes
// no element must not get that far.
//
//===----------------------------------------------------------------------===//

#include "PassDetail.h"
#include "Support/Tensors.h"
#include "Workarounds/Workarounds.h"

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
  // Upstream misjudges the sizes of an output that is written in part.
  if (auto structured = dyn_cast<linalg::LinalgOp>(op))
    for (Value output : structured.getDpsInits())
      shapes.push_back(e.fold(e.dims(output)));
  else if (failed(reifyResultShapes(e, op, shapes)))
    return;
  for (auto [result, sizes] : llvm::zip_equal(op->getResults(), shapes)) {
    // The type wins over an output shape that disagrees with it.
    auto type = cast<RankedTensorType>(result.getType());
    for (auto [size, declared] : llvm::zip_equal(sizes, type.getShape()))
      if (ShapedType::isStatic(declared))
        size = e.getIndexAttr(declared);
    Expr empty = e.empty(e.wrap(sizes), type.getElementType());
    result.replaceAllUsesWith(e.castTo(empty, type));
  }
  op->erase();
}

void tok::dropEmptyOps(Operation *root) {
  for (Operation *op : collectBackwards<Operation *>(root))
    dropIfEmpty(op);
}
