//===- Tensors.cpp - Small questions about tensors ------------------------===//

#include "Support/Tensors.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::tok;

int64_t tok::getStorageBytes(Type type) {
  if (auto complex = dyn_cast<ComplexType>(type))
    return 2 * getStorageBytes(complex.getElementType());
  return type.isIntOrFloat() ? llvm::divideCeil(type.getIntOrFloatBitWidth(), 8)
                             : 8;
}

bool tok::hasNoElements(Type type) {
  auto shaped = dyn_cast<ShapedType>(type);
  return shaped && shaped.hasRank() && llvm::is_contained(shaped.getShape(), 0);
}

bool tok::groupsMissingDim(Operation *op) {
  if (!isa<tensor::CollapseShapeOp, tensor::ExpandShapeOp>(op))
    return false;
  auto isMissing = [](IntegerAttr dim) { return !dim.getValue().isIntN(32); };
  auto groups = op->getAttrOfType<ArrayAttr>(getReassociationAttrName());
  return llvm::any_of(groups.getAsRange<ArrayAttr>(), [&](ArrayAttr group) {
    return llvm::any_of(group.getAsRange<IntegerAttr>(), isMissing);
  });
}

SmallVector<unsigned, 2> tok::getTensorOperands(Operation *op) {
  SmallVector<unsigned, 2> operands;
  for (auto [index, type] : llvm::enumerate(op->getOperandTypes()))
    if (isa<RankedTensorType>(type))
      operands.push_back(index);
  return operands;
}

Operation *tok::getOnlyReader(Value tensor) {
  auto readers = llvm::make_filter_range(
      tensor.getUsers(), [](Operation *op) { return !isa<tensor::DimOp>(op); });
  return llvm::hasSingleElement(readers) ? *readers.begin() : nullptr;
}
