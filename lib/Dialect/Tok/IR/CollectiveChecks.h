//===- CollectiveChecks.h - Collectives of a rank's program -----*- C++ -*-===//

#ifndef TOKIR_LIB_DIALECT_TOK_IR_COLLECTIVECHECKS_H
#define TOKIR_LIB_DIALECT_TOK_IR_COLLECTIVECHECKS_H

#include "mlir/IR/Operation.h"

namespace mlir::tok {

/// Checks what upstream's verifier of a collective takes for granted, and
/// crashes without. That verifier runs later, so `op` may be malformed.
LogicalResult verifyCollective(Operation *op);

} // namespace mlir::tok

#endif // TOKIR_LIB_DIALECT_TOK_IR_COLLECTIVECHECKS_H
