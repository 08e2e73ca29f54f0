//===- Supported.h - The ops and types that a program may have --*- C++ -*-===//

#ifndef TOKIR_LIB_CODEGEN_TENSORS_SUPPORTED_H
#define TOKIR_LIB_CODEGEN_TENSORS_SUPPORTED_H

#include "mlir/IR/Operation.h"

namespace mlir::tok {

/// Whether the back ends know such an op, once calls and globals are inlined.
bool isSupported(Operation *op);
bool isSupported(Type type);

} // namespace mlir::tok

#endif // TOKIR_LIB_CODEGEN_TENSORS_SUPPORTED_H
