//===- Transpose.h - A square of CPU vectors, transposed --------*- C++ -*-===//

#ifndef TOKIR_LIB_CODEGEN_SCHEDULES_TRANSPOSE_H
#define TOKIR_LIB_CODEGEN_SCHEDULES_TRANSPOSE_H

#include "tokir/Support/Emitter.h"

namespace mlir::tok {

/// There are as many `rows` as each has lanes, which is a power of two.
Exprs transpose(Emitter &e, Exprs rows);

} // namespace mlir::tok

#endif // TOKIR_LIB_CODEGEN_SCHEDULES_TRANSPOSE_H
