//===- EmbeddingOps.cpp - Lookups and their gradients ---------------------===//

#include "OpSupport.h"
#include "Support/Tensors.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/Support/CheckedArithmetic.h"

#include <cmath>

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

void EmbeddingOp::build(OpBuilder &b, OperationState &state, Value table,
                        Value ids, std::optional<int64_t> padId,
                        std::optional<int64_t> vocabSize) {
  build(b, state, getUnsizedType(getRank(ids) + 1, table), table, ids,
        ValueRange(), getOptionalAttr(b, padId), getOptionalAttr(b, vocabSize));
  inferSizes(state);
}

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

template <typename OpT>
static void setCodebooks(Builder &b, OperationState &state,
                         ArrayRef<int64_t> offsets, ArrayRef<int64_t> sizes) {
  auto &properties = state.getOrAddProperties<typename OpT::Properties>();
  if (!offsets.empty())
    properties.codebook_offsets = b.getDenseI64ArrayAttr(offsets);
  if (!sizes.empty())
    properties.codebook_sizes = b.getDenseI64ArrayAttr(sizes);
}

template <typename OpT>
static LogicalResult verifyCodebooks(OpT op) {
  int64_t count = op.getIds().getType().getShape().back();
  if (count < 1)
    return op.emitOpError("expects a static, positive number of codebooks");
  auto verifyList = [&](ArrayRef<int64_t> list,
                        StringRef name) -> LogicalResult {
    if (static_cast<int64_t>(list.size()) == count)
      return success();
    return op.emitOpError("expects one ")
           << name << " for each of the " << count << " codebooks, but got "
           << list.size();
  };
  if (std::optional<ArrayRef<int64_t>> offsets = op.getCodebookOffsets()) {
    if (failed(verifyList(*offsets, "offset")))
      return failure();
    if (*llvm::min_element(*offsets) < 0)
      return op.emitOpError("expects codebook offsets that are not negative");
  }
  ArrayRef<int64_t> sizes = op.getCodebookSizes();
  if (sizes.empty())
    return success();
  if (*llvm::min_element(sizes) < 1)
    return op.emitOpError("expects codebook sizes that are positive");
  return verifyList(sizes, "size");
}

/// `rows` is how many rows of the table `op` has.
template <typename OpT>
static void addCodebookConstraints(ShapeConstraints &c, OpT op,
                                   AffineExpr rows) {
  std::optional<ArrayRef<int64_t>> offsets = op.getCodebookOffsets();
  int64_t end = 0;
  for (auto [size, offset] : llvm::zip_longest(
           op.getCodebookSizes(), offsets.value_or(ArrayRef<int64_t>())))
    if (size)
      end = std::max(end, llvm::checkedAdd(*size, offset.value_or(0))
                              .value_or(std::numeric_limits<int64_t>::max()));
  if (end > 0)
    c.requireAtMost(c.size(end), getVocabSizeExpr(c, op, rows),
                    "codebooks that end within the vocabulary");
}

void CodebookSumOp::build(OpBuilder &b, OperationState &state, Value table,
                          Value ids, ArrayRef<int64_t> offsets,
                          ArrayRef<int64_t> sizes) {
  state.addOperands({table, ids});
  state.addTypes(getUnsizedType(getRank(ids), table));
  setCodebooks<CodebookSumOp>(b, state, offsets, sizes);
  inferSizes(state);
}

LogicalResult CodebookSumOp::verify() {
  if (failed(verifyCodebooks(*this)))
    return failure();
  return verifyResultRankAndShapes(*this, getIds().getType().getRank());
}

void CodebookSumOp::addShapeConstraints(ShapeConstraints &c) {
  addLookupConstraints(c, *this, getIds().getType().getRank() - 1);
  addCodebookConstraints(c, *this, c.dim(getTable(), 0));
}

LogicalResult
CodebookSumOp::reifyResultShapes(OpBuilder &builder,
                                 ReifiedRankedShapedTypeDims &shapes) {
  return reifyLookup(builder, *this, shapes);
}

OpFoldResult CodebookSumOp::fold(FoldAdaptor adaptor) {
  return foldLookup(*this, adaptor.getIds());
}

//===----------------------------------------------------------------------===//
// The gradients of a table
//===----------------------------------------------------------------------===//

template <typename OpT>
static LogicalResult verifyRowGradient(OpT op, Value sums, int64_t tokenRank) {
  Type type = getElementTypeOrSelf(sums);
  if (!type.isF32() && type != getElementTypeOrSelf(op.getGrad()))
    return op.emitOpError("expects a result that is f32 or of the gradient's "
                          "type, but got ")
           << type;
  if (failed(verifyRank(op, op.getGrad(), "a gradient", tokenRank + 1)))
    return failure();
  return verifyShapeConstraints(op);
}

template <typename OpT>
static void addRowGradientConstraints(ShapeConstraints &c, OpT op, Value sums,
                                      AffineExpr rows) {
  c.requireSameLeadingDims(op.getGrad(), op.getIds(), getRank(op.getGrad()) - 1,
                           "the gradient to match the ids");
  c.requireEqual(c.dim(sums, 1), c.dim(op.getGrad(), -1),
                 "the result to be as wide as the gradient");
  addVocabConstraints(c, op, rows, "rows");
  if (std::optional<int64_t> row = op.getPaddingIdx()) {
    AffineExpr size = getVocabSizeExpr(c, op, rows);
    StringRef what = "'padding_idx' to name a row of the vocabulary";
    if (*row < 0)
      c.requireAtMost(-size, c.size(*row), what);
    else
      c.requireAtMost(c.size(*row), size - 1, what);
  }
}

static void addTableGradValues(OperationState &state, Value grad, Value ids,
                               OpFoldResult numRows) {
  SmallVector<int64_t> shape;
  state.addOperands({grad, ids});
  dispatchIndexOpFoldResult(numRows, state.operands, shape);
  shape.push_back(ShapedType::kDynamic);
  state.addTypes(RankedTensorType::get(shape, getElementTypeOrSelf(grad)));
}

template <typename OpT>
static OpFoldResult getTableRows(OpT op) {
  if (op.getType().isDynamicDim(0))
    return op.getIndexOperands().front();
  return Builder(op).getIndexAttr(op.getType().getDimSize(0));
}

template <typename OpT>
static OperandRange getOperandsAfterRows(OpT op) {
  OperandRange operands = op.getIndexOperands();
  // The interface's verifier asks before the op's own has run.
  auto type = dyn_cast<RankedTensorType>(op->getResult(0).getType());
  bool hasRows = type && type.getRank() > 0 && type.isDynamicDim(0);
  return operands.drop_front(hasRows && !operands.empty());
}

template <typename OpT>
static LogicalResult verifyTableGrad(OpT op, int64_t tokenRank) {
  if (op.getType().isDynamicDim(0) && op.getIndexOperands().empty())
    return op.emitOpError(
        "expects an index operand for the result's dynamic number of rows");
  return verifyRowGradient(op, op.getResult(), tokenRank);
}

template <typename OpT>
static void addTableGradConstraints(ShapeConstraints &c, OpT op) {
  AffineExpr rows = c.size(op.getNumRows());
  c.requireAtMost(c.size(0), rows, "a number of rows that is not negative");
  addRowGradientConstraints(c, op, op.getResult(), rows);
}

template <typename OpT>
static LogicalResult reifyTableGrad(OpBuilder &builder, OpT op,
                                    ReifiedRankedShapedTypeDims &shapes) {
  OpFoldResult width = tensor::getMixedSize(builder, op.getLoc(), op.getGrad(),
                                            getRank(op.getGrad()) - 1);
  reifyShape(builder, op.getResult(), {op.getNumRows(), width}, shapes);
  return success();
}

OpFoldResult EmbeddingGradOp::getNumRows() { return getTableRows(*this); }

OperandRange EmbeddingGradOp::getShardOperands() {
  return getOperandsAfterRows(*this);
}

void EmbeddingGradOp::build(OpBuilder &b, OperationState &state, Value grad,
                            Value ids, OpFoldResult numRows) {
  addTableGradValues(state, grad, ids, numRows);
  inferSizes(state);
}

LogicalResult EmbeddingGradOp::verify() {
  return verifyTableGrad(*this, getRank(getIds()));
}

void EmbeddingGradOp::addShapeConstraints(ShapeConstraints &c) {
  addTableGradConstraints(c, *this);
}

LogicalResult
EmbeddingGradOp::reifyResultShapes(OpBuilder &builder,
                                   ReifiedRankedShapedTypeDims &shapes) {
  return reifyTableGrad(builder, *this, shapes);
}

OpFoldResult CodebookSumGradOp::getNumRows() { return getTableRows(*this); }

OperandRange CodebookSumGradOp::getShardOperands() {
  return getOperandsAfterRows(*this);
}

void CodebookSumGradOp::build(OpBuilder &b, OperationState &state, Value grad,
                              Value ids, OpFoldResult numRows,
                              ArrayRef<int64_t> offsets,
                              ArrayRef<int64_t> sizes) {
  addTableGradValues(state, grad, ids, numRows);
  setCodebooks<CodebookSumGradOp>(b, state, offsets, sizes);
  inferSizes(state);
}

LogicalResult CodebookSumGradOp::verify() {
  if (failed(verifyCodebooks(*this)))
    return failure();
  return verifyTableGrad(*this, getRank(getIds()) - 1);
}

void CodebookSumGradOp::addShapeConstraints(ShapeConstraints &c) {
  addTableGradConstraints(c, *this);
  addCodebookConstraints(c, *this, c.size(getNumRows()));
}

LogicalResult
CodebookSumGradOp::reifyResultShapes(OpBuilder &builder,
                                     ReifiedRankedShapedTypeDims &shapes) {
  return reifyTableGrad(builder, *this, shapes);
}

void EmbeddingSparseGradOp::build(OpBuilder &b, OperationState &state,
                                  Value grad, Value ids, int64_t vocabSize,
                                  std::optional<int64_t> capacity) {
  int64_t count = capacity.value_or(ShapedType::kDynamic);
  state.addOperands({grad, ids});
  state.addTypes({RankedTensorType::get(count, b.getI64Type()),
                  RankedTensorType::get({count, ShapedType::kDynamic},
                                        getElementTypeOrSelf(grad))});
  state.getOrAddProperties<Properties>().vocab_size =
      b.getI64IntegerAttr(vocabSize);
  inferSizes(state);
}

LogicalResult EmbeddingSparseGradOp::verify() {
  if (!getVocabSize())
    return emitOpError("requires attribute 'vocab_size'");
  if (getRows().getType().getDimSize(0) != getValues().getType().getDimSize(0))
    return emitOpError("expects rows and values of the same static length, or "
                       "both of a dynamic one");
  return verifyRowGradient(*this, getValues(), getRank(getIds()));
}

void EmbeddingSparseGradOp::addShapeConstraints(ShapeConstraints &c) {
  addRowGradientConstraints(c, *this, getValues(), c.size(*getVocabSize()));
}

//===----------------------------------------------------------------------===//
// EmbeddingRenormOp
//===----------------------------------------------------------------------===//

Value EmbeddingRenormOp::getNorms() {
  OperandRange operands = getLocalOperands();
  if (operands.empty() || operands.front().getType().isIndex())
    return {};
  return operands.front();
}

OperandRange EmbeddingRenormOp::getShardOperands() {
  return getLocalOperands().drop_front(getNorms() ? 1 : 0);
}

void EmbeddingRenormOp::build(OpBuilder &b, OperationState &state, Value table,
                              Value ids, double maxNorm) {
  state.addOperands({table, ids});
  state.addTypes(getUnsizedType(2, table));
  state.getOrAddProperties<Properties>().max_norm = b.getF64FloatAttr(maxNorm);
  inferSizes(state);
}

LogicalResult EmbeddingRenormOp::verify() {
  if (!llvm::all_of(getShardOperands().getTypes(), llvm::IsaPred<IndexType>))
    return emitOpError("expects the norms just after the ids");
  if (std::isnan(getMaxNorm()) || getMaxNorm() < 0)
    return emitOpError("expects a 'max_norm' of at least 0");
  if (std::isnan(getNormType()))
    return emitOpError("expects a 'norm_type' that is not NaN");
  if (getNorms() &&
      failed(verifyRank(*this, getNorms(), "norms", getRank(getIds()))))
    return failure();
  return verifyShapeConstraints(*this);
}

void EmbeddingRenormOp::addShapeConstraints(ShapeConstraints &c) {
  c.requireSameLeadingDims(getResult(), getTable(), 2,
                           "the result to match the table");
  if (getNorms())
    c.requireSameLeadingDims(getNorms(), getIds(), getRank(getIds()),
                             "the norms to match the ids");
  addVocabConstraints(c, *this, c.dim(getTable(), 0), "rows");
}

LogicalResult
EmbeddingRenormOp::reifyResultShapes(OpBuilder &builder,
                                     ReifiedRankedShapedTypeDims &shapes) {
  return reifyLike(builder, *this, getTable(), shapes);
}
