//===- Idioms.h - What --tok-raise looks for --------------------*- C++ -*-===//

#ifndef TOKIR_LIB_CONVERSION_LINALGTOTOK_IDIOMS_H
#define TOKIR_LIB_CONVERSION_LINALGTOTOK_IDIOMS_H

#include "tokir/Dialect/Tok/IR/Tok.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::tok {

// Each of these leaves an op alone that is not its idiom, and may erase one
// that is.

/// Makes a `tok.embedding` of each read of whole rows in the body of `op`.
void raiseLookups(linalg::GenericOp op);
void raiseGather(tensor::GatherOp op);
/// Makes a `tok.codebook_sum` of a lookup whose rows are only summed.
void raiseSum(EmbeddingOp lookup);
/// Makes a `tok.topk` of a reduction that finds the column of a row's extreme.
void raiseArgmax(linalg::GenericOp op);
/// Replaces a slice that cuts off a vocabulary's padding with the `vocab_size`
/// of the ops that it leads to.
void raiseVocabCut(tensor::ExtractSliceOp slice);

/// A gather keeps the dimension that it indexes, with size 1. If `op` collapses
/// such dimensions of looked-up rows, these groups do the same to the ids.
std::optional<SmallVector<ReassociationIndices>> getGroupsOfIds(Operation *op);

} // namespace mlir::tok

#endif // TOKIR_LIB_CONVERSION_LINALGTOTOK_IDIOMS_H
