//===- Elements.h - What is known of a tensor's elements --------*- C++ -*-===//

#ifndef TOKIR_LIB_SUPPORT_ELEMENTS_H
#define TOKIR_LIB_SUPPORT_ELEMENTS_H

#include "mlir/IR/OpDefinition.h"

namespace mlir::tok {

/// The one element of a splat constant, a `tensor.splat` or a `linalg.fill`, or
/// null for any other tensor.
OpFoldResult getSplatElement(Value tensor);

/// The constant that a scalar is, or that all elements of a tensor are. It sees
/// through the inputs of a linalg body. Null if there is none.
TypedAttr getUniformConstant(Value value);

/// Whether `constant` is an integer 0 or a float +0. It may be null.
bool isZero(Attribute constant);

/// Whether `op`, and all that it holds, may run on elements that mean nothing:
/// it does not divide by them, use them as addresses, or have any effect.
bool isSafeOnAnyElements(Operation *op);

} // namespace mlir::tok

#endif // TOKIR_LIB_SUPPORT_ELEMENTS_H
