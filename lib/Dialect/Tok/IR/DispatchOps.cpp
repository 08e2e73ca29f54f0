//===- DispatchOps.cpp - To the experts and back --------------------------===//

#include "OpSupport.h"

#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::tok;

/// `choices` has a row for each token.
template <typename OpT>
static void addSegmentConstraints(ShapeConstraints &c, OpT op, Value choices) {
  c.requireMultiple(c.dim(choices, 0), op.getSegments(),
                    "'segments' to divide the tokens");
  if (Value offset = op.getSegmentOffset())
    c.requireAtMost(c.size(0), c.size(offset),
                    "a segment offset that is not negative");
}

//===----------------------------------------------------------------------===//
// DispatchPlanOp
//===----------------------------------------------------------------------===//

void DispatchPlanOp::build(OpBuilder &b, OperationState &state, Value ids,
                           int64_t numExperts, int64_t align, int64_t segments,
                           std::optional<int64_t> capacity) {
  state.addOperands(ids);
  for (int64_t rank : {1, 2, 1, 1})
    state.addTypes(getUnsizedType(rank, b.getI32Type()));
  auto &properties = state.getOrAddProperties<Properties>();
  properties.num_experts = b.getI64IntegerAttr(numExperts);
  properties.align = b.getI64IntegerAttr(align);
  properties.segments = b.getI64IntegerAttr(segments);
  properties.capacity = getOptionalAttr(b, capacity);
  inferSizes(state);
}

AffineExpr DispatchPlanOp::getNumRows(AffineExpr tokens) {
  AffineExpr experts =
      getAffineConstantExpr(getNumExperts(), getContext()) * getSegments();
  if (std::optional<int64_t> capacity = getCapacity())
    return experts * *capacity;
  return tokens * getNumChoices() + experts * (getAlign() - 1);
}

LogicalResult DispatchPlanOp::verify() {
  if (failed(verifyNumChoices(*this, getNumChoices())))
    return failure();
  int64_t capacity = getCapacity().value_or(0), align = getAlign();
  if (capacity % align != 0)
    return emitOpError("expects a 'capacity' that is a multiple of 'align'");
  // In floating point, the product cannot wrap around.
  if (double(getNumExperts()) * double(getSegments()) *
          double(std::max(capacity, align)) >
      kMaxI32)
    return emitOpError("expects a number of rows that fits in i32");
  return verifyShapeConstraints(*this);
}

void DispatchPlanOp::addShapeConstraints(ShapeConstraints &c) {
  AffineExpr tokens = c.dim(getIds(), 0), experts = c.size(getNumExperts());
  addSegmentConstraints(c, *this, getIds());
  // The tokens on their own too, or a product might wrap around.
  for (AffineExpr size : {tokens, tokens * getNumChoices(), getNumRows(tokens)})
    c.requireAtMost(size, c.size(kMaxI32), "a number of rows that fits in i32");
  c.requireEqual(c.dim(getSources(), 0), getNumRows(tokens),
                 "one source for each row");
  c.requireSameLeadingDims(getSlots(), getIds(), 2,
                           "the slots to match the ids");
  c.requireEqual(c.dim(getOffsets(), 0), (experts + 1) * getSegments(),
                 "one offset for each expert and one more, in each segment");
  c.requireEqual(c.dim(getCounts(), 0), experts * getSegments(),
                 "one count for each expert in each segment");
}

LogicalResult
DispatchPlanOp::reifyResultShapes(OpBuilder &builder,
                                  ReifiedRankedShapedTypeDims &shapes) {
  SmallVector<OpFoldResult> choices =
      tensor::getMixedSizes(builder, getLoc(), getIds());
  Value rows = affine::expandAffineExpr(
      builder, getLoc(), getNumRows(builder.getAffineSymbolExpr(0)), {},
      getValueOrCreateConstantIndexOp(builder, getLoc(), choices[0]));
  int64_t experts = getNumExperts() * getSegments();
  reifyShape(builder, getSources(), {rows}, shapes);
  reifyShape(builder, getSlots(), choices, shapes);
  reifyShape(builder, getOffsets(),
             {builder.getIndexAttr(experts + getSegments())}, shapes);
  reifyShape(builder, getCounts(), {builder.getIndexAttr(experts)}, shapes);
  return success();
}

//===----------------------------------------------------------------------===//
// CombineOp and CombineGradOp
//===----------------------------------------------------------------------===//

/// `sums` is the result of the `tok.combine`, or its gradient.
template <typename OpT>
static void addCombineConstraints(ShapeConstraints &c, OpT op, Value sums,
                                  StringRef name) {
  addSegmentConstraints(c, op, op.getSlots());
  c.requireMultiple(c.dim(op.getRows(), 0), op.getSegments(),
                    "'segments' to divide the rows");
  c.requireSameLeadingDims(op.getWeights(), op.getSlots(), 2,
                           "the weights to match the slots");
  c.requireEqual(c.dim(sums, 0), c.dim(op.getSlots(), 0),
                 name + " with a row for each token");
  c.requireEqual(c.dim(sums, 1), c.dim(op.getRows(), 1),
                 name + " as wide as the rows");
}

void CombineOp::build(OpBuilder &b, OperationState &state, Value rows,
                      Value slots, Value weights, int64_t segments) {
  state.addOperands({rows, slots, weights});
  state.addTypes(getUnsizedType(2, rows));
  state.getOrAddProperties<Properties>().segments =
      b.getI64IntegerAttr(segments);
  inferSizes(state);
}

LogicalResult CombineOp::verify() {
  if (failed(verifyNumChoices(*this, getNumChoices())))
    return failure();
  return verifyShapeConstraints(*this);
}

void CombineOp::addShapeConstraints(ShapeConstraints &c) {
  addCombineConstraints(c, *this, getResult(), "a result");
}

LogicalResult
CombineOp::reifyResultShapes(OpBuilder &builder,
                             ReifiedRankedShapedTypeDims &shapes) {
  reifyShape(builder, getResult(),
             {tensor::getMixedSize(builder, getLoc(), getSlots(), 0),
              tensor::getMixedSize(builder, getLoc(), getRows(), 1)},
             shapes);
  return success();
}

void CombineGradOp::build(OpBuilder &b, OperationState &state, Value grad,
                          Value rows, Value slots, Value weights,
                          int64_t segments) {
  state.addOperands({grad, rows, slots, weights});
  state.addTypes({rows.getType(), weights.getType()});
  state.getOrAddProperties<Properties>().segments =
      b.getI64IntegerAttr(segments);
}

LogicalResult CombineGradOp::verify() {
  if (failed(verifyNumChoices(*this, getNumChoices())))
    return failure();
  return verifyShapeConstraints(*this);
}

void CombineGradOp::addShapeConstraints(ShapeConstraints &c) {
  addCombineConstraints(c, *this, getGrad(), "a gradient");
  c.requireSameLeadingDims(getGradRows(), getRows(), 2,
                           "the first result to match the rows");
  c.requireSameLeadingDims(getGradWeights(), getSlots(), 2,
                           "the second result to match the slots");
}

LogicalResult
CombineGradOp::reifyResultShapes(OpBuilder &builder,
                                 ReifiedRankedShapedTypeDims &shapes) {
  reifyShape(builder, getGradRows(),
             tensor::getMixedSizes(builder, getLoc(), getRows()), shapes);
  reifyShape(builder, getGradWeights(),
             tensor::getMixedSizes(builder, getLoc(), getSlots()), shapes);
  return success();
}
