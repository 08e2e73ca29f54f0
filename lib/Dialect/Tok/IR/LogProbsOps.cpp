//===- LogProbsOps.cpp - Log-probabilities and their gradient -------------===//

#include "OpSupport.h"
#include "Support/Tensors.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::tok;

void LogProbsOp::build(OpBuilder &b, OperationState &state, Value logits,
                       Value ids, std::optional<int64_t> vocabSize,
                       bool withRemainder) {
  state.addOperands({logits, ids});
  state.addTypes(getUnsizedType(getRank(logits), b.getF32Type()));
  state.types.append(withRemainder ? 3 : 2,
                     getUnsizedType(getRank(logits) - 1, b.getF32Type()));
  state.getOrAddProperties<Properties>().vocab_size =
      getOptionalAttr(b, vocabSize);
  inferSizes(state);
}

LogicalResult LogProbsOp::verify() {
  int64_t rank = getRank(getLogits());
  if (failed(verifyRank(*this, getIds(), "ids", rank)))
    return failure();
  for (OpResult result : getResults())
    if (failed(verifyRank(*this, result, "a result",
                          rank - (result != getLogProbs()))))
      return failure();
  return verifyShapeConstraints(*this);
}

void LogProbsOp::addShapeConstraints(ShapeConstraints &c) {
  int64_t rows = getRank(getLogits()) - 1;
  c.requireSameLeadingDims(getIds(), getLogits(), rows,
                           "the ids to match the logits");
  c.requireSameLeadingDims(getLogProbs(), getIds(), rows + 1,
                           "the log-probabilities to match the ids");
  for (Value result : getResults().drop_front())
    c.requireSameLeadingDims(result, getLogits(), rows,
                             "the results to match the logits");
  addVocabConstraints(c, *this, c.dim(getLogits(), -1), "columns");
}

LogicalResult
LogProbsOp::reifyResultShapes(OpBuilder &builder,
                              ReifiedRankedShapedTypeDims &shapes) {
  SmallVector<OpFoldResult> sizes =
      tensor::getMixedSizes(builder, getLoc(), getIds());
  for (Value result : getResults())
    reifyShape(builder, result, ArrayRef(sizes).take_front(getRank(result)),
               shapes);
  return success();
}

static SmallVector<Value> getRowOperands(LogProbsGradOp op) {
  return {op.getGradLogsumexp(), op.getGradEntropy(), op.getLogsumexp(),
          op.getEntropy(), op.getRemainder()};
}

void LogProbsGradOp::build(OpBuilder &b, OperationState &state,
                           Value gradLogProbs, Value gradLogsumexp,
                           Value gradEntropy, LogProbsOp forward) {
  assert(forward.getRemainder() && "expected a tok.log_probs with a remainder");
  build(b, state, forward.getLogits().getType(), gradLogProbs, gradLogsumexp,
        gradEntropy, forward.getLogits(), forward.getIds(),
        forward.getLogsumexp(), forward.getEntropy(), forward.getRemainder(),
        forward.getShardOperands(), forward.getVocabSizeAttr());
}

LogicalResult LogProbsGradOp::verify() {
  int64_t rank = getRank(getLogits());
  if (failed(verifyRank(*this, getIds(), "ids", rank)) ||
      failed(verifyRank(*this, getGradLogProbs(), "a first gradient", rank)))
    return failure();
  for (Value operand : getRowOperands(*this))
    if (failed(verifyRank(*this, operand, "the rows' operands", rank - 1)))
      return failure();
  return verifyResultRankAndShapes(*this, rank);
}

void LogProbsGradOp::addShapeConstraints(ShapeConstraints &c) {
  int64_t rows = getRank(getLogits()) - 1;
  c.requireSameLeadingDims(getIds(), getLogits(), rows,
                           "the ids to match the logits");
  c.requireSameLeadingDims(getGradLogProbs(), getIds(), rows + 1,
                           "the first gradient to match the ids");
  for (Value operand : getRowOperands(*this))
    c.requireSameLeadingDims(operand, getLogits(), rows,
                             "the rows' operands to match the logits");
  c.requireSameLeadingDims(getResult(), getLogits(), rows + 1,
                           "the result to match the logits");
  addVocabConstraints(c, *this, c.dim(getLogits(), -1), "columns");
}

LogicalResult
LogProbsGradOp::reifyResultShapes(OpBuilder &builder,
                                  ReifiedRankedShapedTypeDims &shapes) {
  return reifyLike(builder, *this, getLogits(), shapes);
}
