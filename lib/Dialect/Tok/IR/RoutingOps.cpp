//===- RoutingOps.cpp - Expert routing ------------------------------------===//

#include "OpSupport.h"
#include "Support/Tensors.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::tok;

template <typename OpT>
static LogicalResult verifyNumExperts(OpT op) {
  if (op.getNumExperts() >= 1 && op.getNumExperts() <= kMaxI32)
    return success();
  return op.emitOpError(
      "expects a static, positive number of experts that fits in i32");
}

/// `value` may be null.
template <typename OpT>
static LogicalResult verifyPrecision(OpT op, Value value, StringRef name) {
  Type logitType = getElementTypeOrSelf(op.getLogits());
  Type type = value ? getElementTypeOrSelf(value) : logitType;
  if (type.isF32() || type == logitType)
    return success();
  return op.emitOpError("expects the ")
         << name << " to be f32 or of the logits' type, but got " << type;
}

//===----------------------------------------------------------------------===//
// GroupedTopKOp
//===----------------------------------------------------------------------===//

GroupedTopKOp::Grouping GroupedTopKOp::getGrouping() {
  int64_t experts = getNumExperts(), count = getNGroup(), kept = getTopkGroup();
  if (kept <= 0 || kept >= count || experts % count != 0)
    return {1, experts, 1};
  return {count, experts / count, kept};
}

void GroupedTopKOp::build(OpBuilder &b, OperationState &state, Value logits,
                          Value bias, int64_t topK, int64_t nGroup,
                          int64_t topkGroup) {
  int64_t rank = getRank(logits);
  state.addOperands(logits);
  if (bias)
    state.addOperands(bias);
  state.addTypes({getUnsizedType(rank, b.getF32Type()),
                  getUnsizedType(rank, b.getI32Type())});
  auto &properties = state.getOrAddProperties<Properties>();
  properties.top_k = b.getI64IntegerAttr(topK);
  properties.n_group = b.getI64IntegerAttr(nGroup);
  properties.topk_group = b.getI64IntegerAttr(topkGroup);
  inferSizes(state);
}

LogicalResult GroupedTopKOp::verify() {
  if (failed(verifyNumExperts(*this)) ||
      failed(verifyPrecision(*this, getBias(), "bias")) ||
      failed(verifyPrecision(*this, getWeights(), "weights")))
    return failure();

  // Not emitWarning on the op: attaching it as a note would verify it again.
  if (getNGroup() > 0 && getNumExperts() % getNGroup() != 0)
    mlir::emitWarning(getLoc())
        << "'n_group' = " << getNGroup() << " does not divide the "
        << getNumExperts() << " experts, so they are not grouped";
  return verifyResultRankAndShapes(*this, getLogits().getType().getRank());
}

void GroupedTopKOp::addShapeConstraints(ShapeConstraints &c) {
  if (getBias())
    c.requireEqual(c.dim(getBias(), 0), c.size(getNumExperts()),
                   "one bias for each expert");
  Grouping groups = getGrouping();
  c.requireAtMost(c.size(getTopK()), c.size(groups.kept * groups.size),
                  "'top_k' to be at most the number of experts that remain");
  for (Value result : getResults()) {
    c.requireSameLeadingDims(result, getLogits(),
                             getLogits().getType().getRank() - 1,
                             "the results to match the logits");
    c.requireEqual(c.dim(result, -1), c.size(getTopK()),
                   "the results to have 'top_k' columns");
  }
}

LogicalResult
GroupedTopKOp::reifyResultShapes(OpBuilder &builder,
                                 ReifiedRankedShapedTypeDims &shapes) {
  SmallVector<OpFoldResult> sizes =
      tensor::getMixedSizes(builder, getLoc(), getLogits());
  sizes.back() = builder.getIndexAttr(getTopK());
  for (Value result : getResults())
    reifyShape(builder, result, sizes, shapes);
  return success();
}

LogicalResult GroupedTopKOp::fold(FoldAdaptor adaptor,
                                  SmallVectorImpl<OpFoldResult> &) {
  if (!adaptor.getBias() || !matchPattern(adaptor.getBias(), m_AnyZeroFloat()))
    return failure();
  getBiasMutable().clear();
  return success();
}

//===----------------------------------------------------------------------===//
// RouteWeightsOp
//===----------------------------------------------------------------------===//

void RouteWeightsOp::build(OpBuilder &b, OperationState &state, Value logits,
                           Value ids) {
  state.addOperands({logits, ids});
  state.addTypes(getUnsizedType(getRank(logits), b.getF32Type()));
  inferSizes(state);
}

LogicalResult RouteWeightsOp::verify() {
  int64_t rank = getRank(getLogits());
  if (failed(verifyNumExperts(*this)) ||
      failed(verifyPrecision(*this, getWeights(), "weights")) ||
      failed(verifyRank(*this, getIds(), "ids", rank)) ||
      failed(verifyNumChoices(*this, getTopK())))
    return failure();
  return verifyResultRankAndShapes(*this, rank);
}

void RouteWeightsOp::addShapeConstraints(ShapeConstraints &c) {
  int64_t rank = getRank(getLogits());
  c.requireSameLeadingDims(getIds(), getLogits(), rank - 1,
                           "the ids to match the logits");
  c.requireSameLeadingDims(getWeights(), getIds(), rank,
                           "the weights to match the ids");
}

LogicalResult
RouteWeightsOp::reifyResultShapes(OpBuilder &builder,
                                  ReifiedRankedShapedTypeDims &shapes) {
  return reifyLike(builder, *this, getIds(), shapes);
}

//===----------------------------------------------------------------------===//
// GroupedTopKGradOp
//===----------------------------------------------------------------------===//

void GroupedTopKGradOp::build(OpBuilder &b, OperationState &state,
                              Value gradWeights, Value logits, Value ids,
                              int64_t topK) {
  state.addOperands({gradWeights, logits, ids});
  state.addTypes(getUnsizedType(getRank(logits), logits));
  state.getOrAddProperties<Properties>().top_k = b.getI64IntegerAttr(topK);
  inferSizes(state);
}

LogicalResult GroupedTopKGradOp::verify() {
  int64_t rank = getRank(getLogits());
  if (failed(verifyNumExperts(*this)) ||
      failed(verifyRank(*this, getGradWeights(), "a gradient", rank)) ||
      failed(verifyRank(*this, getIds(), "ids", rank)))
    return failure();
  return verifyResultRankAndShapes(*this, rank);
}

void GroupedTopKGradOp::addShapeConstraints(ShapeConstraints &c) {
  int64_t rank = getRank(getLogits());
  for (Value chosen : {getGradWeights(), getIds()}) {
    c.requireSameLeadingDims(chosen, getLogits(), rank - 1,
                             "the gradient and the ids to match the logits");
    c.requireEqual(c.dim(chosen, -1), c.size(getTopK()),
                   "the gradient and the ids to have 'top_k' columns");
  }
  c.requireSameLeadingDims(getResult(), getLogits(), rank,
                           "the result to match the logits");
}

LogicalResult
GroupedTopKGradOp::reifyResultShapes(OpBuilder &builder,
                                     ReifiedRankedShapedTypeDims &shapes) {
  return reifyLike(builder, *this, getLogits(), shapes);
}
