//===- EmbeddingOps.cpp - Table lookups -----------------------------------===//

#include "OpSupport.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::tok;

/// The result is the first `tokenRank` dimensions of the ids, then a row.
template <typename OpT>
static void addLookupConstraints(ShapeConstraints &c, OpT op,
                                 int64_t tokenRank) {
  c.requireSameLeadingDims(op.getResult(), op.getIds(), tokenRank,
                           "the result to match the ids");
  c.requireEqual(c.dim(op.getResult(), -1), c.dim(op.getTable(), 1),
                 "the result to be as wide as the table");
  addVocabConstraints(c, op, c.dim(op.getTable(), 0), "rows");
}

template <typename OpT>
static LogicalResult reifyLookup(OpBuilder &builder, OpT op,
                                 ReifiedRankedShapedTypeDims &shapes) {
  SmallVector<OpFoldResult> sizes =
      tensor::getMixedSizes(builder, op.getLoc(), op.getIds());
  sizes.truncate(op.getType().getRank() - 1);
  sizes.push_back(tensor::getMixedSize(builder, op.getLoc(), op.getTable(), 1));
  reifyShape(builder, op.getResult(), sizes, shapes);
  return success();
}

template <typename OpT>
static OpFoldResult foldLookup(OpT op, Attribute ids) {
  std::optional<int64_t> padId = op.getPadId();
  if (padId && isSplatOf(ids, *padId))
    return foldToSplat(op.getType(),
                       Builder(op).getZeroAttr(op.getType().getElementType()));
  if (dropDefaultVocabSize(op, op.getTable().getType().getDimSize(0)))
    return op.getResult();
  return {};
}

//===----------------------------------------------------------------------===//
// EmbeddingOp
//===----------------------------------------------------------------------===//

LogicalResult EmbeddingOp::verify() {
  return verifyResultRankAndShapes(*this, getIds().getType().getRank() + 1);
}

void EmbeddingOp::addShapeConstraints(ShapeConstraints &c) {
  addLookupConstraints(c, *this, getIds().getType().getRank());
}

LogicalResult
EmbeddingOp::reifyResultShapes(OpBuilder &builder,
                               ReifiedRankedShapedTypeDims &shapes) {
  return reifyLookup(builder, *this, shapes);
}

OpFoldResult EmbeddingOp::fold(FoldAdaptor adaptor) {
  return foldLookup(*this, adaptor.getIds());
}

//===----------------------------------------------------------------------===//
// CodebookSumOp
//===----------------------------------------------------------------------===//

LogicalResult CodebookSumOp::verify() {
  if (failed(verifyCodebooks(*this, getNumCodebooks(), getCodebookOffsets())))
    return failure();
  return verifyResultRankAndShapes(*this, getIds().getType().getRank());
}

void CodebookSumOp::addShapeConstraints(ShapeConstraints &c) {
  addLookupConstraints(c, *this, getIds().getType().getRank() - 1);
}

LogicalResult
CodebookSumOp::reifyResultShapes(OpBuilder &builder,
                                 ReifiedRankedShapedTypeDims &shapes) {
  return reifyLookup(builder, *this, shapes);
}

OpFoldResult CodebookSumOp::fold(FoldAdaptor adaptor) {
  return foldLookup(*this, adaptor.getIds());
}
