//===- LogitsOps.cpp - Masks, top-k and the loss --------------------------===//

#include "OpSupport.h"
#include "Support/Tensors.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

#include <cmath>

using namespace mlir;
using namespace mlir::tok;

template <typename OpT>
static TypedAttr getMaskFill(OpT op) {
  return getClampedFloatAttr(
      op.getType().getElementType(),
      op.getFill().value_or(-std::numeric_limits<double>::infinity()));
}

template <typename OpT>
static void addMaskConstraints(ShapeConstraints &c, OpT op) {
  c.requireSameLeadingDims(op.getResult(), op.getLogits(),
                           op.getType().getRank(),
                           "the result to match the logits");
  addVocabConstraints(c, op, c.dim(op.getLogits(), -1), "columns");
}

template <typename OpT>
static LogicalResult reifyMask(OpBuilder &builder, OpT op,
                               ReifiedRankedShapedTypeDims &shapes) {
  reifyShape(builder, op.getResult(),
             tensor::getMixedSizes(builder, op.getLoc(), op.getLogits()),
             shapes);
  return success();
}

/// Folds a mask that keeps every column, or that repeats the one before it.
template <typename OpT>
static OpFoldResult foldMask(OpT op, bool keepsAll) {
  auto previous = op.getLogits().template getDefiningOp<OpT>();
  bool repeats = previous && previous.getProperties() == op.getProperties() &&
                 llvm::equal(previous.getOperands().drop_front(),
                             op.getOperands().drop_front());
  if ((keepsAll || repeats) && op.getLogits().getType() == op.getType())
    return op.getLogits();
  return {};
}

//===----------------------------------------------------------------------===//
// VocabMaskOp
//===----------------------------------------------------------------------===//

TypedAttr VocabMaskOp::getFillValue() { return getMaskFill(*this); }

void VocabMaskOp::build(OpBuilder &b, OperationState &state, Value logits,
                        int64_t vocabSize, std::optional<double> fill) {
  build(b, state, getUnsizedType(getRank(logits), logits), logits, ValueRange(),
        b.getI64IntegerAttr(vocabSize), getOptionalAttr(b, fill));
  inferSizes(state);
}

LogicalResult VocabMaskOp::verify() {
  if (!getVocabSize() && !getDynamicVocabSize())
    return emitOpError("requires attribute 'vocab_size'");
  return verifyResultRankAndShapes(*this, getLogits().getType().getRank());
}

void VocabMaskOp::addShapeConstraints(ShapeConstraints &c) {
  addMaskConstraints(c, *this);
}

LogicalResult
VocabMaskOp::reifyResultShapes(OpBuilder &builder,
                               ReifiedRankedShapedTypeDims &shapes) {
  return reifyMask(builder, *this, shapes);
}

OpFoldResult VocabMaskOp::fold(FoldAdaptor) {
  return foldMask(*this, !getShardOffset() &&
                             getVocabSize() == getType().getShape().back());
}

//===----------------------------------------------------------------------===//
// TokenMaskOp
//===----------------------------------------------------------------------===//

TypedAttr TokenMaskOp::getFillValue() { return getMaskFill(*this); }

void TokenMaskOp::build(OpBuilder &b, OperationState &state, Value logits,
                        Value bits, std::optional<int64_t> vocabSize,
                        std::optional<double> fill) {
  build(b, state, getUnsizedType(getRank(logits), logits), logits, bits,
        ValueRange(), getOptionalAttr(b, vocabSize), getOptionalAttr(b, fill));
  inferSizes(state);
}

LogicalResult TokenMaskOp::verify() {
  int64_t rank = getLogits().getType().getRank();
  if (getBits().getType().getRank() != rank)
    return emitOpError("expects bits of rank ")
           << rank << ", but got " << getBits().getType();
  return verifyResultRankAndShapes(*this, rank);
}

void TokenMaskOp::addShapeConstraints(ShapeConstraints &c) {
  c.requireSameLeadingDims(getBits(), getLogits(), getType().getRank() - 1,
                           "the bits to match the logits");
  addMaskConstraints(c, *this);
}

LogicalResult
TokenMaskOp::reifyResultShapes(OpBuilder &builder,
                               ReifiedRankedShapedTypeDims &shapes) {
  return reifyMask(builder, *this, shapes);
}

OpFoldResult TokenMaskOp::fold(FoldAdaptor adaptor) {
  bool keepsAll = isSplatOf(adaptor.getBits(), -1) && !getVocabSize() &&
                  !getShardOffset() && getType().hasStaticShape() &&
                  llvm::divideCeilSigned(getType().getShape().back(), 32) <=
                      getBits().getType().getShape().back();
  return foldMask(*this, keepsAll);
}

//===----------------------------------------------------------------------===//
// TopKOp
//===----------------------------------------------------------------------===//

void TopKOp::build(OpBuilder &b, OperationState &state, Value input, int64_t k,
                   std::optional<int64_t> vocabSize) {
  int64_t rank = getRank(input);
  build(b, state, getUnsizedType(rank, input),
        getUnsizedType(rank, b.getI32Type()), input, ValueRange(), k,
        getOptionalAttr(b, vocabSize));
  inferSizes(state);
}

LogicalResult TopKOp::verify() {
  return verifyResultRankAndShapes(*this, getInput().getType().getRank());
}

void TopKOp::addShapeConstraints(ShapeConstraints &c) {
  for (Value result : getResults()) {
    c.requireSameLeadingDims(result, getInput(),
                             getInput().getType().getRank() - 1,
                             "the results to match the input");
    c.requireEqual(c.dim(result, -1), c.size(getK()),
                   "the results to have 'k' columns");
  }
  AffineExpr columns = c.dim(getInput(), -1);
  addVocabConstraints(c, *this, columns, "columns");

  AffineExpr candidates = getVocabSizeExpr(c, *this, columns);
  c.requireAtMost(c.size(getK()), candidates,
                  "'k' to be at most the number of candidates");
  c.requireAtMost(candidates, c.size(kMaxI32), "indices that fit in i32");
}

LogicalResult TopKOp::reifyResultShapes(OpBuilder &builder,
                                        ReifiedRankedShapedTypeDims &shapes) {
  SmallVector<OpFoldResult> sizes =
      tensor::getMixedSizes(builder, getLoc(), getInput());
  sizes.back() = builder.getIndexAttr(getK());
  for (Value result : getResults())
    reifyShape(builder, result, sizes, shapes);
  return success();
}

LogicalResult TopKOp::fold(FoldAdaptor, SmallVectorImpl<OpFoldResult> &) {
  return success(
      dropDefaultVocabSize(*this, getInput().getType().getShape().back()));
}

//===----------------------------------------------------------------------===//
// Cross entropy
//===----------------------------------------------------------------------===//

template <typename OpT>
static LogicalResult verifyTargets(OpT op) {
  double smoothing = op.getLabelSmoothing();
  if (std::isnan(smoothing) || smoothing < 0 || smoothing > 1)
    return op.emitOpError("expects a 'label_smoothing' from 0 to 1");
  return verifyRank(op, op.getTargets(), "targets",
                    getRank(op.getLogits()) - 1);
}

template <typename OpT>
static void addTargetConstraints(ShapeConstraints &c, OpT op) {
  c.requireSameLeadingDims(op.getTargets(), op.getLogits(),
                           getRank(op.getTargets()),
                           "the targets to match the logits");
  addVocabConstraints(c, op, c.dim(op.getLogits(), -1), "columns");
}

void CrossEntropyOp::build(OpBuilder &b, OperationState &state, Value logits,
                           Value targets, std::optional<int64_t> vocabSize,
                           bool withRemainder) {
  state.addOperands({logits, targets});
  state.types.append(withRemainder ? 3 : 2,
                     getUnsizedType(getRank(targets), b.getF32Type()));
  state.getOrAddProperties<Properties>().vocab_size =
      getOptionalAttr(b, vocabSize);
  inferSizes(state);
}

LogicalResult CrossEntropyOp::verify() {
  if (failed(verifyTargets(*this)))
    return failure();
  return verifyResultRankAndShapes(*this, getRank(getTargets()));
}

void CrossEntropyOp::addShapeConstraints(ShapeConstraints &c) {
  addTargetConstraints(c, *this);
  for (Value result : getResults())
    c.requireSameLeadingDims(result, getLogits(), getRank(result),
                             "the results to match the logits");
}

LogicalResult
CrossEntropyOp::reifyResultShapes(OpBuilder &builder,
                                  ReifiedRankedShapedTypeDims &shapes) {
  return reifyLike(builder, *this, getTargets(), shapes);
}

Value CrossEntropyGradOp::getRemainder() {
  OperandRange operands = getShardOperands();
  return operands.size() > getShardIndices().size() ? operands.front()
                                                    : Value();
}

void CrossEntropyGradOp::build(OpBuilder &b, OperationState &state,
                               Value gradLoss, Value logits, Value targets,
                               Value logsumexp, Value remainder,
                               std::optional<int64_t> vocabSize) {
  state.addOperands({gradLoss, logits, targets, logsumexp});
  if (remainder)
    state.addOperands(remainder);
  state.addTypes(getUnsizedType(getRank(logits), logits));
  state.getOrAddProperties<Properties>().vocab_size =
      getOptionalAttr(b, vocabSize);
  inferSizes(state);
}

LogicalResult CrossEntropyGradOp::verify() {
  if (!llvm::all_of(getShardIndices().getTypes(), llvm::IsaPred<IndexType>))
    return emitOpError(
        "expects at most one remainder, just after the logsumexp");
  int64_t rank = getRank(getTargets());
  if (getRemainder() &&
      failed(verifyRank(*this, getRemainder(), "a remainder", rank)))
    return failure();
  if (failed(verifyTargets(*this)) ||
      failed(verifyRank(*this, getGradLoss(), "a gradient", rank)) ||
      failed(verifyRank(*this, getLogsumexp(), "a logsumexp", rank)))
    return failure();
  return verifyResultRankAndShapes(*this, rank + 1);
}

void CrossEntropyGradOp::addShapeConstraints(ShapeConstraints &c) {
  int64_t rank = getRank(getTargets());
  addTargetConstraints(c, *this);
  c.requireSameLeadingDims(getGradLoss(), getLogits(), rank,
                           "the gradient to match the logits");
  c.requireSameLeadingDims(getLogsumexp(), getLogits(), rank,
                           "the logsumexp to match the logits");
  if (getRemainder())
    c.requireSameLeadingDims(getRemainder(), getLogits(), rank,
                             "the remainder to match the logits");
  c.requireSameLeadingDims(getResult(), getLogits(), rank + 1,
                           "the result to match the logits");
}

LogicalResult
CrossEntropyGradOp::reifyResultShapes(OpBuilder &builder,
                                      ReifiedRankedShapedTypeDims &shapes) {
  return reifyLike(builder, *this, getLogits(), shapes);
}
