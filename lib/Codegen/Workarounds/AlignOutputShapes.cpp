//===- AlignOutputShapes.cpp - Expansions that contradict their type ------===//
//
// Upstream's verifier accepts a tensor.expand_shape whose output shape
// disagrees with its type, on what is static or on a size. Bufferization cannot
// lower it.
//
//===----------------------------------------------------------------------===//

#include "PassDetail.h"
#include "Workarounds/Workarounds.h"

using namespace mlir;
using namespace mlir::tok;

static void alignOutputShape(tensor::ExpandShapeOp expand) {
  Emitter e(expand);
  ArrayRef<int64_t> shape = expand.getType().getShape();
  SmallVector<OpFoldResult> sizes =
      getMixedValues(expand.getStaticOutputShape(), expand.getOutputShape(), e);
  SmallVector<Value> dynamicSizes;
  for (auto [size, given] : llvm::zip_equal(shape, sizes))
    if (ShapedType::isDynamic(size))
      dynamicSizes.push_back(e(given));
  expand.setStaticOutputShape(shape);
  expand.getOutputShapeMutable().assign(dynamicSizes);
}

void tok::alignOutputShapes(Operation *root) {
  llvm::for_each(collect<tensor::ExpandShapeOp>(root), alignOutputShape);
}
