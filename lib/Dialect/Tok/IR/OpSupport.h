//===- OpSupport.h - What the ops' verifiers and folders share --*- C++ -*-===//

#ifndef TOKIR_LIB_DIALECT_TOK_IR_OPSUPPORT_H
#define TOKIR_LIB_DIALECT_TOK_IR_OPSUPPORT_H

#include "Support/Limits.h"
#include "tokir/Dialect/Tok/IR/Tok.h"

namespace mlir::tok {

/// `name` is how the message calls `tensor`.
LogicalResult verifyRank(Operation *op, Value tensor, StringRef name,
                         int64_t rank);
/// Checks the number of experts that each token chooses.
LogicalResult verifyNumChoices(Operation *op, int64_t count);
/// Checks that each result has `rank`, then the op's shape constraints.
LogicalResult verifyResultRankAndShapes(Operation *op, int64_t rank);
LogicalResult verifyShapeConstraints(Operation *op);

/// Requires of the whole form that its `extent` entries hold the vocabulary,
/// and of a shard that its operands are not negative.
void addVocabConstraints(ShapeConstraints &constraints, VocabOpInterface op,
                         AffineExpr extent, StringRef entries);

/// The size of the whole vocabulary, of which `op` has `extent` entries.
AffineExpr getVocabSizeExpr(ShapeConstraints &constraints, VocabOpInterface op,
                            AffineExpr extent);

/// A tensor type whose sizes are all dynamic, for `inferSizes` to fill in.
RankedTensorType getUnsizedType(int64_t rank, Type elementType);
/// The same with the elements of `model`.
RankedTensorType getUnsizedType(int64_t rank, Value model);

/// Ends a builder: gives the result types in `state` the static sizes that the
/// op's shape constraints imply.
void inferSizes(OperationState &state);

/// Null for nothing.
IntegerAttr getOptionalAttr(Builder &builder, std::optional<int64_t> value);
FloatAttr getOptionalAttr(Builder &builder, std::optional<double> value);

/// Appends `sizes` as the shape of `result`, static just where its type is.
void reifyShape(OpBuilder &builder, Value result, ArrayRef<OpFoldResult> sizes,
                ReifiedRankedShapedTypeDims &shapes);

/// Gives each result of `op` the shape of `model`.
LogicalResult reifyLike(OpBuilder &builder, Operation *op, Value model,
                        ReifiedRankedShapedTypeDims &shapes);

/// Rounds `value` to a float type. A finite value stays finite.
FloatAttr getClampedFloatAttr(Type type, double value);

/// Whether `attr` is a constant tensor that holds nothing but `value`.
bool isSplatOf(Attribute attr, int64_t value);

/// A constant of `type` that is `element` throughout, if there can be one.
OpFoldResult foldToSplat(RankedTensorType type, TypedAttr element);

/// Drops a `vocab_size` that is the default, and says whether it did.
template <typename OpT>
bool dropDefaultVocabSize(OpT op, int64_t extent) {
  if (op.getShardOffset() || op.getVocabSize() != extent)
    return false;
  op.removeVocabSizeAttr();
  return true;
}

} // namespace mlir::tok

#endif // TOKIR_LIB_DIALECT_TOK_IR_OPSUPPORT_H
