//===- SamplingOps.cpp - Penalties, biases and sampling -------------------===//

#include "OpSupport.h"
#include "Support/Tensors.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::tok;

namespace {
/// An operand, which may be absent, and what messages call it.
struct Named {
  Value tensor;
  StringRef name;
};

/// The operands beside an op's logits.
struct RowOperands {
  LogicalResult verifyRanks(VocabOpInterface op) const;
  void constrain(ShapeConstraints &c, VocabOpInterface op) const;

  /// With several elements for each row.
  SmallVector<Named> lists;
  /// With one for each row, or one for all.
  SmallVector<Named> parameters;
};
} // namespace

LogicalResult RowOperands::verifyRanks(VocabOpInterface op) const {
  int64_t rank = getRank(op->getOperand(0));
  for (auto [tensor, name] : lists)
    if (failed(verifyRank(op, tensor, name, rank)))
      return failure();
  for (auto [tensor, name] : parameters)
    if (tensor && getRank(tensor) != 0 && getRank(tensor) != rank - 1)
      return op->emitOpError("expects ")
             << name << " for each row or for all, but got "
             << tensor.getType();
  return success();
}

void RowOperands::constrain(ShapeConstraints &c, VocabOpInterface op) const {
  Value logits = op->getOperand(0);
  for (auto [tensor, name] : llvm::concat<const Named>(lists, parameters))
    if (tensor && getRank(tensor) > 0)
      c.requireSameLeadingDims(tensor, logits, getRank(logits) - 1,
                               name + " to match the logits");
  for (auto [tensor, name] : lists)
    c.requireAtMost(c.dim(tensor, -1), c.size(kMaxI32 / 4),
                    name + " to have shorter rows");
  c.requireSameLeadingDims(op->getResult(0), logits, getRank(logits) - 1,
                           "the result to match the logits");
  AffineExpr columns = c.dim(logits, -1);
  addVocabConstraints(c, op, columns, "columns");
  // Vectors of columns may reach a little past the last.
  c.requireAtMost(getVocabSizeExpr(c, op, columns), c.size(kMaxI32 - 1024),
                  "ids that fit in i32");
}

static void requireSameColumns(ShapeConstraints &c, Operation *op) {
  c.requireEqual(c.dim(op->getResult(0), -1), c.dim(op->getOperand(0), -1),
                 "the result to match the logits");
}

/// The result has the rows of the logits, and then `more`.
static LogicalResult reifyRows(OpBuilder &builder, Operation *op,
                               ArrayRef<OpFoldResult> more,
                               ReifiedRankedShapedTypeDims &shapes) {
  SmallVector<OpFoldResult> sizes =
      tensor::getMixedSizes(builder, op->getLoc(), op->getOperand(0));
  sizes.pop_back();
  llvm::append_range(sizes, more);
  reifyShape(builder, op->getResult(0), sizes, shapes);
  return success();
}

//===----------------------------------------------------------------------===//
// PenalizeOp
//===----------------------------------------------------------------------===//

static RowOperands getRowOperands(PenalizeOp op) {
  return {{{op.getPrompt(), "a prompt"}, {op.getOutput(), "an output"}},
          {{op.getRepetition(), "a repetition"},
           {op.getFrequency(), "a frequency"},
           {op.getPresence(), "a presence"}}};
}

void PenalizeOp::build(OpBuilder &b, OperationState &state, Value logits,
                       Value prompt, Value output, Value repetition,
                       Value frequency, Value presence) {
  build(b, state, logits.getType(), logits, prompt, output, repetition,
        frequency, presence, ValueRange(), /*vocab_size=*/nullptr);
}

LogicalResult PenalizeOp::verify() {
  if (failed(getRowOperands(*this).verifyRanks(*this)))
    return failure();
  return verifyResultRankAndShapes(*this, getRank(getLogits()));
}

void PenalizeOp::addShapeConstraints(ShapeConstraints &c) {
  getRowOperands(*this).constrain(c, *this);
  requireSameColumns(c, *this);
}

LogicalResult
PenalizeOp::reifyResultShapes(OpBuilder &builder,
                              ReifiedRankedShapedTypeDims &shapes) {
  return reifyLike(builder, *this, getLogits(), shapes);
}

//===----------------------------------------------------------------------===//
// LogitBiasOp
//===----------------------------------------------------------------------===//

static RowOperands getRowOperands(LogitBiasOp op) {
  return {{{op.getIds(), "ids"}, {op.getValues(), "values"}}, {}};
}

void LogitBiasOp::build(OpBuilder &b, OperationState &state, Value logits,
                        Value ids, Value values) {
  build(b, state, logits.getType(), logits, ids, values, ValueRange(),
        /*vocab_size=*/nullptr);
}

LogicalResult LogitBiasOp::verify() {
  if (failed(getRowOperands(*this).verifyRanks(*this)))
    return failure();
  return verifyResultRankAndShapes(*this, getRank(getLogits()));
}

void LogitBiasOp::addShapeConstraints(ShapeConstraints &c) {
  getRowOperands(*this).constrain(c, *this);
  c.requireEqual(c.dim(getValues(), -1), c.dim(getIds(), -1),
                 "a value for each id");
  requireSameColumns(c, *this);
}

LogicalResult
LogitBiasOp::reifyResultShapes(OpBuilder &builder,
                               ReifiedRankedShapedTypeDims &shapes) {
  return reifyLike(builder, *this, getLogits(), shapes);
}

//===----------------------------------------------------------------------===//
// SampleOp
//===----------------------------------------------------------------------===//

static RowOperands getRowOperands(SampleOp op) {
  return {{},
          {{op.getSeeds(), "a seed"},
           {op.getPositions(), "a position"},
           {op.getTemperature(), "a temperature"},
           {op.getTopK(), "a top_k"},
           {op.getTopP(), "a top_p"},
           {op.getMinP(), "a min_p"}}};
}

void SampleOp::build(OpBuilder &b, OperationState &state, Value logits,
                     Value seeds, Value positions, Value temperature,
                     Value topK, Value topP, Value minP) {
  build(b, state, getUnsizedType(getRank(logits) - 1, b.getI32Type()), logits,
        seeds, positions, temperature, topK, topP, minP, /*vocab_size=*/nullptr,
        /*max_top_k=*/nullptr,
        /*top_p_of=*/nullptr);
  inferSizes(state);
}

LogicalResult SampleOp::verify() {
  if (failed(getRowOperands(*this).verifyRanks(*this)))
    return failure();
  return verifyResultRankAndShapes(*this, getRank(getLogits()) - 1);
}

void SampleOp::addShapeConstraints(ShapeConstraints &c) {
  getRowOperands(*this).constrain(c, *this);
  c.requireAtMost(c.size(1), getVocabSizeExpr(c, *this, c.dim(getLogits(), -1)),
                  "at least one column to draw from");
}

LogicalResult SampleOp::reifyResultShapes(OpBuilder &builder,
                                          ReifiedRankedShapedTypeDims &shapes) {
  return reifyRows(builder, *this, {}, shapes);
}

//===----------------------------------------------------------------------===//
// The shards of a SampleOp
//===----------------------------------------------------------------------===//

static RowOperands getRowOperands(SampleRecordsOp op) {
  return {{},
          {{op.getSeeds(), "a seed"},
           {op.getPositions(), "a position"},
           {op.getTemperature(), "a temperature"}}};
}

void SampleRecordsOp::build(OpBuilder &b, OperationState &state, Value logits,
                            Value seeds, Value positions, Value temperature,
                            int64_t capacity) {
  SmallVector<int64_t> shape(getTensorType(logits).getShape());
  shape.back() = capacity;
  state.addOperands({logits, seeds, positions, temperature});
  state.addTypes(RankedTensorType::get(shape, b.getI64Type()));
}

LogicalResult SampleRecordsOp::verify() {
  if (getType().getShape().back() < 2)
    return emitOpError(
        "expects a result with 2 or more columns, of a static number");
  if (failed(getRowOperands(*this).verifyRanks(*this)))
    return failure();
  return verifyResultRankAndShapes(*this, getRank(getLogits()));
}

void SampleRecordsOp::addShapeConstraints(ShapeConstraints &c) {
  getRowOperands(*this).constrain(c, *this);
}

LogicalResult
SampleRecordsOp::reifyResultShapes(OpBuilder &builder,
                                   ReifiedRankedShapedTypeDims &shapes) {
  return reifyRows(builder, *this,
                   {builder.getIndexAttr(getType().getShape().back())}, shapes);
}

static RowOperands getRowOperands(MassAheadOp op) {
  return {{{op.getPlaces(), "places"}},
          {{op.getPeak(), "a peak"}, {op.getTemperature(), "a temperature"}}};
}

void MassAheadOp::build(OpBuilder &b, OperationState &state, Value logits,
                        Value places, Value peak, Value temperature) {
  state.addOperands({logits, places, peak, temperature});
  state.addTypes(getUnsizedType(getRank(logits) + 1, b.getI64Type()));
  inferSizes(state);
}

LogicalResult MassAheadOp::verify() {
  if (failed(getRowOperands(*this).verifyRanks(*this)))
    return failure();
  return verifyResultRankAndShapes(*this, getRank(getLogits()) + 1);
}

void MassAheadOp::addShapeConstraints(ShapeConstraints &c) {
  getRowOperands(*this).constrain(c, *this);
  c.requireEqual(c.dim(getResult(), -2), c.dim(getPlaces(), -1),
                 "sums for each place");
  c.requireEqual(c.dim(getResult(), -1), c.size(2),
                 "a count and a mass for each place");
}

LogicalResult
MassAheadOp::reifyResultShapes(OpBuilder &builder,
                               ReifiedRankedShapedTypeDims &shapes) {
  OpFoldResult places =
      tensor::getMixedSizes(builder, getLoc(), getPlaces()).back();
  return reifyRows(builder, *this, {places, builder.getIndexAttr(2)}, shapes);
}
