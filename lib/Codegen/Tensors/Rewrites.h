//===- Rewrites.h - What several passes on tensors share --------*- C++ -*-===//

#ifndef TOKIR_LIB_CODEGEN_TENSORS_REWRITES_H
#define TOKIR_LIB_CODEGEN_TENSORS_REWRITES_H

#include "mlir/IR/Operation.h"

namespace mlir::tok {

/// Rewrites the ops that have a generic form, or that lower badly, into that.
LogicalResult generalize(Operation *root);
/// The same for the arith and math ops on tensors alone.
void generalizeElementwise(Operation *root);

/// Generalizes, and then fuses linalg ops where that repeats no work.
LogicalResult fuseElementwise(Operation *root);

/// Computes the few scalars that each row of an op starts with where it reads
/// them.
void fuseRowScalars(Operation *root);

/// Reports an op that no target has a lowering for.
LogicalResult verifyLowerable(Operation *root);

} // namespace mlir::tok

#endif // TOKIR_LIB_CODEGEN_TENSORS_REWRITES_H
