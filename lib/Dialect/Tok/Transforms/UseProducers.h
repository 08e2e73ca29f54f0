//===- UseProducers.h - What an operand's producer tells --------*- C++ -*-===//

#ifndef TOKIR_LIB_DIALECT_TOK_TRANSFORMS_USEPRODUCERS_H
#define TOKIR_LIB_DIALECT_TOK_TRANSFORMS_USEPRODUCERS_H

#include "tokir/Dialect/Tok/IR/Tok.h"

namespace mlir::tok {

/// If the gradient's log-sum-exp comes from a loss, passes it the remainder
/// too.
void passRemainder(CrossEntropyGradOp gradient);

/// If the indices of a packing op come from a plan, requires that they name the
/// same tokens in its batch. Fails for static sizes, and asserts for dynamic
/// ones.
LogicalResult checkPlannedBatch(Operation *op);

} // namespace mlir::tok

#endif // TOKIR_LIB_DIALECT_TOK_TRANSFORMS_USEPRODUCERS_H
