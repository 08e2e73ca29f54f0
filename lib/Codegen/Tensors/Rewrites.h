//===- Rewrites.h - What several passes on tensors share --------*- C++ -*-===//

#ifndef TOKIR_LIB_CODEGEN_TENSORS_REWRITES_H
#define TOKIR_LIB_CODEGEN_TENSORS_REWRITES_H

#include "mlir/IR/Operation.h"

namespace mlir::tok {

/// Rewrites the ops that have a generic form, or that lower badly, into that.
LogicalResult generalize(Operation *root);
/// The same for the arith and math ops on tensors alone.
void generalizeElementwise(Operation *root);

/// Upstream can neither slice nor collapse a buffer with a static size of 0, so
/// an op that computes no element must not get that far.
void dropEmptyOps(Operation *root);

/// A user's `scf.forall` runs in order, like the rest of the host code.
/// Upstream can lower one only on buffers, and until then may fold its inserts
/// wrongly.
void lowerForallLoops(Operation *root);

/// A slice does not record which dimensions it drops, and upstream guesses when
/// it folds one. Where it could guess wrong, a reshape drops them instead.
void keepSliceRanks(Operation *root);

} // namespace mlir::tok

#endif // TOKIR_LIB_CODEGEN_TENSORS_REWRITES_H
