//===- OpSupport.cpp - What the ops' verifiers and folders share ----------===//

#include "OpSupport.h"

#include "Support/Tensors.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/OwningOpRef.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::tok;

LogicalResult tok::detail::verifyNoUnknownAttributes(Operation *op) {
  for (NamedAttribute attr : op->getDiscardableAttrs()) {
    if (attr.getName().strref().contains('.'))
      continue;
    InFlightDiagnostic error = op->emitOpError("has no attribute '")
                               << attr.getName().strref() << "'; it takes ";
    llvm::interleaveComma(op->getName().getAttributeNames(), error,
                          [&](StringAttr name) { error << name.strref(); });
    return error;
  }
  return success();
}

LogicalResult tok::detail::verifyVocabOp(Operation *op) {
  auto vocabOp = cast<VocabOpInterface>(op);
  size_t count = vocabOp.getShardIndices().size();
  bool hasAttribute = vocabOp.getVocabSize().has_value();
  if (count > 2)
    return op->emitOpError("expects at most two index operands, the "
                           "vocabulary's size and the shard's offset");
  if (count == 1 && !hasAttribute)
    return op->emitOpError("expects the size of the whole vocabulary beside a "
                           "shard's offset, as 'vocab_size' or an operand");
  if (count == 2 && hasAttribute)
    return op->emitOpError("expects the vocabulary's size as 'vocab_size' or "
                           "as an operand, not both");
  return success();
}

LogicalResult tok::verifyNumChoices(Operation *op, int64_t count) {
  if (count >= 1 && count <= kMaxI32)
    return success();
  return op->emitOpError("expects a static, positive number of choices for "
                         "each token that fits in i32");
}

LogicalResult tok::verifyResultRankAndShapes(Operation *op, int64_t rank) {
  for (Type type : op->getResultTypes())
    if (cast<ShapedType>(type).getRank() != rank)
      return op->emitOpError("expects a result of rank ")
             << rank << ", but got " << type;
  return verifyShapeConstraints(op);
}

LogicalResult tok::verifyShapeConstraints(Operation *op) {
  ShapeConstraints constraints(op);
  cast<ShapeConstrainedOpInterface>(op).addShapeConstraints(constraints);
  return constraints.verify();
}

void tok::emitSizeChecks(OpBuilder &builder, ShapeConstrainedOpInterface op) {
  ShapeConstraints constraints(op);
  op.addShapeConstraints(constraints);
  constraints.emitAssertions(builder);
}

void tok::addVocabConstraints(ShapeConstraints &constraints,
                              VocabOpInterface op, AffineExpr extent,
                              StringRef entries) {
  for (Value operand : op.getShardIndices())
    constraints.requireAtMost(constraints.size(0), constraints.size(operand),
                              "index operands that are not negative");
  if (op.getVocabSize() && !op.getShardOffset())
    constraints.requireAtMost(constraints.size(*op.getVocabSize()), extent,
                              "'vocab_size' to be at most the number of " +
                                  entries);
}

AffineExpr tok::getVocabSizeExpr(ShapeConstraints &constraints,
                                 VocabOpInterface op, AffineExpr extent) {
  if (std::optional<int64_t> size = op.getVocabSize())
    return constraints.size(*size);
  Value size = op.getDynamicVocabSize();
  return size ? constraints.size(size) : extent;
}

RankedTensorType tok::getUnsizedType(int64_t rank, Type elementType) {
  // A negative rank comes from a wrong operand, which the verifier will name.
  SmallVector<int64_t> shape(std::max<int64_t>(rank, 0), ShapedType::kDynamic);
  return RankedTensorType::get(shape, elementType);
}

RankedTensorType tok::getUnsizedType(int64_t rank, Value model) {
  return getUnsizedType(rank, getElementTypeOrSelf(model));
}

void tok::inferSizes(OperationState &state) {
  OwningOpRef<Operation *> draft = Operation::create(state);
  ShapeConstraints constraints(*draft);
  cast<ShapeConstrainedOpInterface>(*draft).addShapeConstraints(constraints);
  for (OpResult result : draft.get()->getResults())
    state.types[result.getResultNumber()] = constraints.refineType(result);
}

IntegerAttr tok::getOptionalAttr(Builder &builder,
                                 std::optional<int64_t> value) {
  return value ? builder.getI64IntegerAttr(*value) : nullptr;
}

FloatAttr tok::getOptionalAttr(Builder &builder, std::optional<double> value) {
  return value ? builder.getF64FloatAttr(*value) : nullptr;
}

void tok::reifyShape(OpBuilder &builder, Value result,
                     ArrayRef<OpFoldResult> sizes,
                     ReifiedRankedShapedTypeDims &shapes) {
  SmallVector<OpFoldResult> &shape = shapes.emplace_back();
  auto type = cast<ShapedType>(result.getType());
  for (auto [declared, size] : llvm::zip_equal(type.getShape(), sizes)) {
    if (ShapedType::isStatic(declared))
      shape.push_back(builder.getIndexAttr(declared));
    else
      shape.push_back(
          getValueOrCreateConstantIndexOp(builder, result.getLoc(), size));
  }
}

FloatAttr tok::getClampedFloatAttr(Type type, double value) {
  const llvm::fltSemantics &semantics =
      cast<FloatType>(type).getFloatSemantics();
  APFloat rounded(value);
  bool losesInfo = false;
  APFloat::opStatus status =
      rounded.convert(semantics, APFloat::rmNearestTiesToEven, &losesInfo);
  if (status & APFloat::opOverflow)
    rounded = APFloat::getLargest(semantics, value < 0);
  return FloatAttr::get(type, rounded);
}

bool tok::isSplatOf(Attribute attr, int64_t value) {
  APInt splat;
  return attr && matchPattern(attr, m_ConstantInt(&splat)) &&
         splat.getSExtValue() == value;
}

OpFoldResult tok::foldToSplat(RankedTensorType type, TypedAttr element) {
  // arith.constant has no signed or unsigned integers.
  if (!type.hasStaticShape() || !type.getElementType().isSignlessIntOrFloat())
    return {};
  return DenseElementsAttr::get(type, Attribute(element));
}

LogicalResult tok::verifyRank(Operation *op, Value tensor, StringRef name,
                              int64_t rank) {
  if (getRank(tensor) == rank)
    return success();
  return op->emitOpError("expects ")
         << name << " of rank " << rank << ", but got " << tensor.getType();
}

LogicalResult tok::reifyLike(OpBuilder &builder, Operation *op, Value model,
                             ReifiedRankedShapedTypeDims &shapes) {
  for (Value result : op->getResults())
    reifyShape(builder, result,
               tensor::getMixedSizes(builder, op->getLoc(), model), shapes);
  return success();
}
