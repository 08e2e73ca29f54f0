//===- UpstreamChecks.h - What upstream's verifiers miss --------*- C++ -*-===//

#ifndef TOKIR_LIB_DIALECT_TOK_IR_UPSTREAMCHECKS_H
#define TOKIR_LIB_DIALECT_TOK_IR_UPSTREAMCHECKS_H

#include "mlir/IR/Operation.h"

namespace mlir::tok {

/// Checks what upstream's verifier of a collective takes for granted, and
/// crashes without. That verifier runs later, so `op` may be malformed.
LogicalResult verifyCollective(Operation *op);

/// Makes the verifier refuse upstream's ops that could not even be printed.
void registerUpstreamChecks(DialectRegistry &registry);

} // namespace mlir::tok

#endif // TOKIR_LIB_DIALECT_TOK_IR_UPSTREAMCHECKS_H
