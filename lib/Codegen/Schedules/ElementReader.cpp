//===- ElementReader.cpp - Scalar code for fused ops ----------------------===//

#include "Schedules/ElementReader.h"
#include "PassDetail.h"
#include "Support/Elements.h"
#include "Support/Tensors.h"

#include "mlir/Dialect/Affine/Utils.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace mlir::tok;

Expr tok::linearize(Emitter &e, ArrayRef<Expr> indices, ArrayRef<Expr> sizes) {
  Expr position = e.index(0);
  for (auto [index, size] : llvm::zip_equal(indices, sizes))
    position = position * size + index;
  return position;
}

Expr ElementReader::read(Value tensor, const Point &at) {
  if (auto found = known.find(tensor); found != known.end())
    return found->second;
  SmallVector<const void *> key = {tensor.getAsOpaquePointer()};
  if (at.position)
    key.append({nullptr, Value(*at.position).getAsOpaquePointer()});
  else
    for (Value index : at.indices)
      key.push_back(index.getAsOpaquePointer());
  auto [entry, isNew] = elements.try_emplace(key);
  if (isNew)
    entry->second = compute(tensor, at);
  return entry->second;
}

Expr ElementReader::readParameter(Value tensor, Expr row) {
  return readScalar(tensor, cast<ShapedType>(tensor.getType()).getRank() == 0
                                ? e.index(0)
                                : row);
}

Expr ElementReader::readScalar(Value tensor, Expr row) {
  return read(tensor, {e.delinearize(row, fusion.getSizes(tensor)), row});
}

Expr ElementReader::compute(Value tensor, const Point &at) {
  if (OpFoldResult element = getSplatElement(tensor)) {
    auto scalar = dyn_cast<Value>(element);
    return scalar ? e(scalar)
                  : e.constant(cast<TypedAttr>(cast<Attribute>(element)));
  }
  Operation *op = tensor.getDefiningOp();
  if (auto slice = dyn_cast_if_present<tensor::ExtractSliceOp>(op))
    return readThroughSlice(slice, at);
  if (!fusion.contains(op)) {
    if (isInColumnSlice)
      freelyIndexed.insert(fusion.getBuffer(tensor));
    if (at.position && !at.indices.empty())
      return e.load(fusion.getFlatBuffer(tensor), *at.position);
    return e.load(fusion.getBuffer(tensor), at.indices);
  }
  if (isView(op))
    return read(op->getOperand(0), findInSource(op, at));
  auto generic = cast<linalg::GenericOp>(op);
  Value yielded = generic.getBody()->getTerminator()->getOperand(
      cast<OpResult>(tensor).getResultNumber());
  return e(runBody(generic, at).lookupOrDefault(yielded));
}

Expr ElementReader::readThroughSlice(tensor::ExtractSliceOp slice,
                                     const Point &at) {
  llvm::SmallBitVector dropped = slice.getDroppedDims();
  Exprs indices = e.wrap(slice.getMixedOffsets()),
        strides = e.wrap(slice.getMixedStrides());
  const Expr *own = at.indices.begin();
  for (auto [dim, index] : llvm::enumerate(indices))
    if (!dropped[dim])
      index = index + *own++ * strides[dim];
  bool keepsPitch = indices.empty() || takesWholeDim(slice, indices.size() - 1);
  llvm::SaveAndRestore guard(isInColumnSlice, isInColumnSlice || !keepsPitch);
  return read(slice.getSource(), {indices, std::nullopt});
}

Point ElementReader::findInSource(Operation *view, const Point &at) {
  if (isa<tensor::CastOp>(view))
    return at;
  Point source{{}, at.position};
  Exprs sourceSizes = fusion.getSizes(view->getOperand(0));
  if (auto expand = dyn_cast<tensor::ExpandShapeOp>(view)) {
    Exprs sizes = fusion.getSizes(expand);
    for (ArrayRef<int64_t> group : expand.getReassociationIndices())
      source.indices.push_back(
          linearize(e, ArrayRef(at.indices).slice(group.front(), group.size()),
                    ArrayRef(sizes).slice(group.front(), group.size())));
    return source;
  }
  auto groups = cast<tensor::CollapseShapeOp>(view).getReassociationIndices();
  for (auto [index, group] : llvm::zip_equal(at.indices, groups))
    source.indices.append(e.delinearize(
        index, ArrayRef(sourceSizes).slice(group.front(), group.size())));
  // A scalar has no groups, though its source may have dimensions of size 1.
  source.indices.resize(sourceSizes.size(), e.index(0));
  return source;
}

/// Copies an op of a body, but with buffers for tensors.
void ElementReader::copy(Operation *op, IRMapping &mapping) {
  if (isa<linalg::IndexOp>(op))
    return;
  if (auto dim = dyn_cast<tensor::DimOp>(op))
    return mapping.map(
        dim.getResult(),
        Value(fusion.getSizes(dim.getSource())[*dim.getConstantIndex()]));
  if (auto extract = dyn_cast<tensor::ExtractOp>(op)) {
    Value buffer = fusion.getBuffer(extract.getTensor());
    freelyIndexed.insert(buffer);
    Exprs indices =
        llvm::map_to_vector<4>(extract.getIndices(), [&](Value index) {
          return e(mapping.lookupOrDefault(index));
        });
    return mapping.map(extract.getResult(), Value(e.load(buffer, indices)));
  }
  Operation *result = e.cloneWithoutRegions(*op, mapping);
  OpBuilder::InsertionGuard guard(e);
  for (auto [from, to] :
       llvm::zip_equal(op->getRegions(), result->getRegions()))
    for (Block &block : from) {
      Block *own = e.createBlock(&to);
      for (BlockArgument argument : block.getArguments())
        mapping.map(argument,
                    own->addArgument(argument.getType(), argument.getLoc()));
      for (Operation &nested : block)
        copy(&nested, mapping);
    }
}

IRMapping ElementReader::runBody(linalg::GenericOp op, const Point &at,
                                 ArrayRef<Expr> state) {
  SmallVector<unsigned> order = getLoopOrder(op);
  SmallVector<Value> loops(order.size());
  for (auto [loop, index] : llvm::zip_equal(order, at.indices))
    loops[loop] = index;

  IRMapping mapping;
  if (!state.empty())
    mapping.map(op.getRegionOutputArgs(), e.unwrap(state));
  for (OpOperand &operand : op->getOpOperands()) {
    BlockArgument argument = op.getMatchingBlockArgument(&operand);
    if (argument.use_empty() || mapping.contains(argument))
      continue;
    Value element = operand.get();
    if (!op.isScalar(&operand)) {
      AffineMap map = op.getMatchingIndexingMap(&operand);
      element = read(
          element, {e.wrap(*affine::expandAffineMap(e, e.getLoc(), map, loops)),
                    spansLoops(operand, order) ? at.position : std::nullopt});
    }
    mapping.map(argument, element);
  }
  op.walk([&](linalg::IndexOp index) {
    mapping.map(index.getResult(), loops[index.getDim()]);
  });
  for (Operation &nested : op.getBody()->without_terminator())
    copy(&nested, mapping);
  return mapping;
}
