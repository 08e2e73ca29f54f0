//===- Tensors.h - Small questions about tensors ----------------*- C++ -*-===//

#ifndef TOKIR_LIB_SUPPORT_TENSORS_H
#define TOKIR_LIB_SUPPORT_TENSORS_H

#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Operation.h"

namespace mlir::tok {

inline RankedTensorType getTensorType(Value tensor) {
  return cast<RankedTensorType>(tensor.getType());
}

inline int64_t getRank(Value shaped) {
  return cast<ShapedType>(shaped.getType()).getRank();
}

/// The bytes that an element of `type` takes in a buffer.
int64_t getStorageBytes(Type type);

/// Whether `type` has a static size of 0. Upstream can neither slice such a
/// tensor or buffer, nor bufferize its collapse, so we never ask it to.
bool hasNoElements(Type type);

/// Whether `op` is a reshape that groups a dimension that does not exist.
/// Upstream's verifier sees only the low 32 bits of each.
bool groupsMissingDim(Operation *op);

/// The numbers of the operands that are ranked tensors.
SmallVector<unsigned, 2> getTensorOperands(Operation *op);

/// The one op that reads the elements of `tensor`, or null.
Operation *getOnlyReader(Value tensor);

} // namespace mlir::tok

#endif // TOKIR_LIB_SUPPORT_TENSORS_H
