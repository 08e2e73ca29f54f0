//===- Generalize.h - Tensor ops as linalg.generic --------------*- C++ -*-===//

#ifndef TOKIR_LIB_CODEGEN_TENSORS_GENERALIZE_H
#define TOKIR_LIB_CODEGEN_TENSORS_GENERALIZE_H

#include "mlir/IR/Operation.h"

namespace mlir::tok {

/// Rewrites the ops that have a generic form, or that lower badly, into that.
LogicalResult generalize(Operation *root);

} // namespace mlir::tok

#endif // TOKIR_LIB_CODEGEN_TENSORS_GENERALIZE_H
