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

/// If a lookup's ids are the sources or the slots of a plan with segments,
/// replaces it by an op that knows those segments. Each rank then finds its
/// rows in its own shard.
void useSegments(EmbeddingOp lookup);
void useSegments(CodebookSumOp sum);

} // namespace mlir::tok

#endif // TOKIR_LIB_DIALECT_TOK_TRANSFORMS_USEPRODUCERS_H
