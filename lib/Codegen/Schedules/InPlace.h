//===- InPlace.h - Schedules that overwrite an operand ----------*- C++ -*-===//

#ifndef TOKIR_LIB_CODEGEN_SCHEDULES_INPLACE_H
#define TOKIR_LIB_CODEGEN_SCHEDULES_INPLACE_H

#include "tokir/Support/Emitter.h"

namespace mlir::tok {

/// The elements of `tensor` in a packed buffer that may be overwritten.
/// Bufferization makes it a copy where the tensor is still needed.
Expr takeBuffer(Emitter &e, Value tensor);

/// A finished buffer as a tensor that later ops may overwrite.
Expr giveBuffer(Emitter &e, Value buffer);

/// Whether `takeBuffer` at `op` is safe, and likely to need no copy.
bool isSpentBy(Value tensor, Operation *op);

} // namespace mlir::tok

#endif // TOKIR_LIB_CODEGEN_SCHEDULES_INPLACE_H
