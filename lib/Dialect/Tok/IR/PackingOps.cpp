//===- PackingOps.cpp - Variable-length batches ---------------------------===//

#include "OpSupport.h"
#include "Support/Tensors.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::tok;

/// What holds of any batch of `rows` x `length` that `op` packs.
template <typename OpT>
static void addBatchConstraints(ShapeConstraints &c, OpT op, AffineExpr rows,
                                AffineExpr length) {
  c.requireMultiple(rows, op.getSegments(), "'segments' to divide the rows");
  c.requireMultiple(c.dim(op.getIndices(), 0), op.getSegments(),
                    "'segments' to divide the indices");
  c.requireAtMost(c.dim(op.getIndices(), 0), c.size(kMaxI32),
                  "a number of indices that fits in i32");
  // Each factor on its own too, or the product might wrap around.
  for (AffineExpr size : {rows, length, rows * length})
    c.requireAtMost(size, c.size(kMaxI32), "positions that fit in i32");
  if (Value offset = op.getShardOffset())
    c.requireAtMost(c.size(0), c.size(offset),
                    "a shard offset that is not negative");
}

template <typename OpT>
static void addBatchConstraints(ShapeConstraints &c, OpT op, Value batch) {
  addBatchConstraints(c, op, c.dim(batch, 0), c.dim(batch, 1));
}

/// Relates `[B, S, ...]` and `[N, ...]`.
static void addSlotConstraints(ShapeConstraints &c, Value padded, Value packed,
                               Value indices) {
  c.requireEqual(c.dim(packed, 0), c.dim(indices, 0),
                 "one packed slot for each index");
  for (int64_t dim = 1; dim < getRank(packed); ++dim)
    c.requireEqual(c.dim(packed, dim), c.dim(padded, dim + 1),
                   "packed and padded slots of one shape");
}

template <typename OpT>
static void addRunningTotalConstraint(ShapeConstraints &c, OpT op) {
  c.requireEqual(c.dim(op.getCuSeqlens(), 0),
                 c.dim(op.getMask(), 0) + op.getSegments(),
                 "one running total for each row and each segment");
}

//===----------------------------------------------------------------------===//
// UnpadPlanOp
//===----------------------------------------------------------------------===//

void UnpadPlanOp::build(OpBuilder &b, OperationState &state, Value mask,
                        std::optional<int64_t> capacity, int64_t segments) {
  Type i32 = b.getI32Type();
  state.addOperands(mask);
  state.addTypes(
      {RankedTensorType::get(capacity.value_or(ShapedType::kDynamic), i32),
       getUnsizedType(1, i32), getUnsizedType(1, i32), getUnsizedType(0, i32)});
  state.getOrAddProperties<Properties>().segments =
      b.getI64IntegerAttr(segments);
  inferSizes(state);
}

LogicalResult UnpadPlanOp::verify() { return verifyShapeConstraints(*this); }

void UnpadPlanOp::addShapeConstraints(ShapeConstraints &c) {
  addBatchConstraints(c, *this, getMask());
  addRunningTotalConstraint(c, *this);
  c.requireEqual(c.dim(getLengths(), 0), c.dim(getMask(), 0),
                 "one length for each row");
}

//===----------------------------------------------------------------------===//
// UnpadOp
//===----------------------------------------------------------------------===//

TypedAttr UnpadOp::getFillValue() {
  Type type = getType().getElementType();
  if (!getFillAttr())
    return Builder(*this).getZeroAttr(type);
  if (auto fill = dyn_cast<FloatAttr>(getFillAttr()))
    return isa<FloatType>(type)
               ? getClampedFloatAttr(type, fill.getValueAsDouble())
               : nullptr;

  auto fill = dyn_cast<IntegerAttr>(getFillAttr());
  if (!fill)
    return nullptr;
  bool isSigned =
      !fill.getType().isUnsignedInteger() && !fill.getType().isInteger(1);
  APSInt value(fill.getValue(), !isSigned);
  if (isa<FloatType>(type))
    return getClampedFloatAttr(type, value.roundToDouble(isSigned));

  unsigned width = type.getIntOrFloatBitWidth();
  bool fits = value.isNegative()
                  ? !type.isUnsignedInteger() && value.isSignedIntN(width)
                  : value.getActiveBits() + type.isSignedInteger() <= width;
  return fits ? IntegerAttr::get(type, value.extOrTrunc(width)) : nullptr;
}

void UnpadOp::build(OpBuilder &b, OperationState &state, Value input,
                    Value indices) {
  state.addOperands({input, indices});
  state.addTypes(getUnsizedType(getRank(input) - 1, input));
  inferSizes(state);
}

LogicalResult UnpadOp::verify() {
  if (!getFillValue())
    return emitOpError("expects a 'fill' that ")
           << getType().getElementType() << " can hold, but got "
           << getFillAttr();
  return verifyResultRankAndShapes(*this, getInput().getType().getRank() - 1);
}

void UnpadOp::addShapeConstraints(ShapeConstraints &c) {
  addBatchConstraints(c, *this, getInput());
  addSlotConstraints(c, getInput(), getResult(), getIndices());
}

LogicalResult UnpadOp::reifyResultShapes(OpBuilder &builder,
                                         ReifiedRankedShapedTypeDims &shapes) {
  SmallVector<OpFoldResult> sizes =
      tensor::getMixedSizes(builder, getLoc(), getInput());
  sizes[1] = tensor::getMixedSize(builder, getLoc(), getIndices(), 0);
  reifyShape(builder, getResult(), ArrayRef(sizes).drop_front(), shapes);
  return success();
}

OpFoldResult UnpadOp::fold(FoldAdaptor adaptor) {
  if (!isSplatOf(adaptor.getIndices(), -1))
    return {};
  return foldToSplat(getType(), getFillValue());
}

//===----------------------------------------------------------------------===//
// PadOp
//===----------------------------------------------------------------------===//

static size_t countDynamicBatchDims(PadOp op) {
  return llvm::count_if(op.getType().getShape().take_front(2),
                        ShapedType::isDynamic);
}

OperandRange PadOp::getDynamicSizes() {
  return getIndexOperands().take_front(countDynamicBatchDims(*this));
}

SmallVector<OpFoldResult> PadOp::getBatchShape() {
  return getMixedValues(getType().getShape().take_front(2), getDynamicSizes(),
                        getContext());
}

Value PadOp::getShardOffset() {
  OperandRange operands = getIndexOperands();
  return operands.size() > countDynamicBatchDims(*this) ? operands.back()
                                                        : Value();
}

void PadOp::build(OpBuilder &b, OperationState &state, Value packed,
                  Value indices, OpFoldResult rows, OpFoldResult length) {
  SmallVector<int64_t> shape;
  state.addOperands({packed, indices});
  dispatchIndexOpFoldResults({rows, length}, state.operands, shape);
  shape.resize(std::max<int64_t>(getRank(packed) + 1, 2), ShapedType::kDynamic);
  state.addTypes(RankedTensorType::get(shape, getElementTypeOrSelf(packed)));
  inferSizes(state);
}

LogicalResult PadOp::verify() {
  size_t sizes = countDynamicBatchDims(*this), got = getIndexOperands().size();
  if (got != sizes && got != sizes + 1)
    return emitOpError("expects an index operand for each of the result's ")
           << sizes << " dynamic batch dimensions, and at most a shard offset "
           << "after them, but got " << got;
  return verifyResultRankAndShapes(*this, getPacked().getType().getRank() + 1);
}

void PadOp::addShapeConstraints(ShapeConstraints &c) {
  for (Value size : getDynamicSizes())
    c.requireAtMost(c.size(0), c.size(size), "sizes that are not negative");
  SmallVector<OpFoldResult> batch = getBatchShape();
  addBatchConstraints(c, *this, c.size(batch[0]), c.size(batch[1]));
  addSlotConstraints(c, getResult(), getPacked(), getIndices());
}

LogicalResult PadOp::reifyResultShapes(OpBuilder &builder,
                                       ReifiedRankedShapedTypeDims &shapes) {
  SmallVector<OpFoldResult> sizes = getBatchShape();
  SmallVector<OpFoldResult> packed =
      tensor::getMixedSizes(builder, getLoc(), getPacked());
  llvm::append_range(sizes, llvm::drop_begin(packed));
  reifyShape(builder, getResult(), sizes, shapes);
  return success();
}

OpFoldResult PadOp::fold(FoldAdaptor adaptor) {
  if (!isSplatOf(adaptor.getIndices(), -1))
    return {};
  return foldToSplat(getType(),
                     Builder(*this).getZeroAttr(getType().getElementType()));
}

//===----------------------------------------------------------------------===//
// KeyBiasOp
//===----------------------------------------------------------------------===//

TypedAttr KeyBiasOp::getFillValue() {
  return getClampedFloatAttr(getType().getElementType(), getFill());
}

void KeyBiasOp::build(OpBuilder &b, OperationState &state, Value mask,
                      Value indices, Type elementType) {
  state.addOperands({mask, indices});
  state.addTypes(getUnsizedType(1, elementType ? elementType : b.getF32Type()));
  inferSizes(state);
}

LogicalResult KeyBiasOp::verify() { return verifyShapeConstraints(*this); }

void KeyBiasOp::addShapeConstraints(ShapeConstraints &c) {
  addBatchConstraints(c, *this, getMask());
  c.requireEqual(c.dim(getResult(), 0), c.dim(getIndices(), 0),
                 "one bias for each index");
}

LogicalResult
KeyBiasOp::reifyResultShapes(OpBuilder &builder,
                             ReifiedRankedShapedTypeDims &shapes) {
  reifyShape(builder, getResult(),
             tensor::getMixedSizes(builder, getLoc(), getIndices()), shapes);
  return success();
}

//===----------------------------------------------------------------------===//
// PairBiasOp
//===----------------------------------------------------------------------===//

TypedAttr PairBiasOp::getFillValue() {
  return getClampedFloatAttr(getType().getElementType(), getFill());
}

void PairBiasOp::build(OpBuilder &b, OperationState &state, Value mask,
                       Value indices, Value cuSeqlens, int64_t heads,
                       Type elementType, std::optional<int64_t> capacity) {
  state.addOperands({mask, indices, cuSeqlens});
  state.addTypes(
      RankedTensorType::get(capacity.value_or(ShapedType::kDynamic),
                            elementType ? elementType : b.getF32Type()));
  state.getOrAddProperties<Properties>().heads = b.getI64IntegerAttr(heads);
  inferSizes(state);
}

LogicalResult PairBiasOp::verify() { return verifyShapeConstraints(*this); }

void PairBiasOp::addShapeConstraints(ShapeConstraints &c) {
  addBatchConstraints(c, *this, getMask());
  addRunningTotalConstraint(c, *this);
  c.requireMultiple(c.dim(getResult(), 0), getSegments(),
                    "'segments' to divide the result");
  c.requireAtMost(c.size(getHeads()), c.size(kMaxI32),
                  "a number of heads that fits in i32");
}
