//===- Tiling.cpp - TilingInterface for the row-wise ops ------------------===//
//
// The loops of these ops are their rows, or tokens. A tile holds whole rows.
//
//===----------------------------------------------------------------------===//

#include "Tiling.h"

#include "Support/Tensors.h"
#include "tokir/Dialect/Tok/IR/Tok.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Interfaces/TilingInterface.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::tok;

using Sizes = SmallVector<OpFoldResult>;

namespace {
/// The leading dimensions that all results share with some operands.
struct Rows {
  explicit Rows(Operation *op) {
    operands = getTensorOperands(op);
    // A table, a bias and what is unpadded are read whole.
    if (isa<EmbeddingOp, CodebookSumOp, UnpadOp, KeyBiasOp>(op))
      operands = {1};
    else if (isa<GroupedTopKOp>(op))
      operands = {0};
    else if (isa<CombineOp>(op))
      operands = {1, 2};
    int64_t all = getRank(op->getOperand(operands.front()));
    rank = llvm::TypeSwitch<Operation *, int64_t>(op)
               .Case<EmbeddingOp, CrossEntropyGradOp>([&](auto) { return all; })
               // A slot's segment follows from its position.
               .Case<CombineOp, UnpadOp, KeyBiasOp>(
                   [](auto op) { return op.getSegments() == 1; })
               .Default(all - 1);
    // A parameter may have one value for all rows.
    llvm::erase_if(operands, [&](unsigned i) {
      return getRank(op->getOperand(i)) < rank;
    });
  }

  SmallVector<unsigned, 2> operands;
  int64_t rank;
};
} // namespace

static Sizes getResultSizes(OpBuilder &b, Operation *op, unsigned result) {
  ReifiedRankedShapedTypeDims shapes;
  (void)reifyResultShapes(b, op, shapes);
  return shapes[result];
}

/// Extends a tile of the rows to all of a tensor's other dimensions.
static void completeTile(OpBuilder &b, ArrayRef<OpFoldResult> shape,
                         Sizes &offsets, Sizes &sizes) {
  offsets.resize(shape.size(), b.getIndexAttr(0));
  llvm::append_range(sizes, shape.drop_front(sizes.size()));
}

static tensor::ExtractSliceOp takeTile(OpBuilder &b, Location loc, Value tensor,
                                       ArrayRef<OpFoldResult> offsets,
                                       ArrayRef<OpFoldResult> sizes) {
  return tensor::ExtractSliceOp::create(b, loc, tensor, offsets, sizes,
                                        Sizes(sizes.size(), b.getIndexAttr(1)));
}

static TilingResult tileRows(Operation *op, OpBuilder &b,
                             ArrayRef<OpFoldResult> rowOffsets,
                             ArrayRef<OpFoldResult> rowSizes) {
  TilingResult tiled;
  SmallVector<Value> operands = op->getOperands();
  for (unsigned operand : Rows(op).operands) {
    Sizes offsets(rowOffsets), sizes(rowSizes);
    completeTile(b, tensor::getMixedSizes(b, op->getLoc(), operands[operand]),
                 offsets, sizes);
    auto tile = takeTile(b, op->getLoc(), operands[operand], offsets, sizes);
    tiled.generatedSlices.push_back(tile);
    operands[operand] = tile;
  }
  SmallVector<int64_t> rows = decomposeMixedValues(rowSizes).first;
  auto types = llvm::map_to_vector(op->getResults(), [&](Value result) -> Type {
    SmallVector<int64_t> shape(getTensorType(result).getShape());
    llvm::copy(rows, shape.begin());
    return getTensorType(result).clone(shape);
  });
  tiled.tiledOps = {clone(b, op, types, operands)};
  tiled.tiledValues = tiled.tiledOps.front()->getResults();
  return tiled;
}

/// Whether a tile of `tensor` has all of the dimensions after the rows.
static bool hasWholeRows(Operation *op, Value tensor,
                         ArrayRef<OpFoldResult> sizes) {
  int64_t rank = Rows(op).rank;
  return llvm::all_of(llvm::seq(rank, getRank(tensor)), [&](int64_t dim) {
    return isConstantIntValue(sizes[dim],
                              getTensorType(tensor).getDimSize(dim));
  });
}

namespace {
// An external model overrides a default by hiding it.
// NOLINTBEGIN(bugprone-derived-method-shadowing-base-method)
template <typename OpT>
struct RowTiling : TilingInterface::ExternalModel<RowTiling<OpT>, OpT> {
  SmallVector<utils::IteratorType> getLoopIteratorTypes(Operation *op) const {
    return SmallVector<utils::IteratorType>(Rows(op).rank,
                                            utils::IteratorType::parallel);
  }

  SmallVector<Range> getIterationDomain(Operation *op, OpBuilder &b) const {
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPoint(op);
    Rows rows(op);
    Value first = op->getOperand(rows.operands.front());
    return llvm::map_to_vector(llvm::seq(rows.rank), [&](int64_t dim) {
      return Range{b.getIndexAttr(0),
                   tensor::getMixedSize(b, op->getLoc(), first, dim),
                   b.getIndexAttr(1)};
    });
  }

  FailureOr<TilingResult>
  getTiledImplementation(Operation *op, OpBuilder &b,
                         ArrayRef<OpFoldResult> offsets,
                         ArrayRef<OpFoldResult> sizes) const {
    return tileRows(op, b, offsets, sizes);
  }

  LogicalResult getResultTilePosition(Operation *op, OpBuilder &b,
                                      unsigned result,
                                      ArrayRef<OpFoldResult> offsets,
                                      ArrayRef<OpFoldResult> sizes,
                                      Sizes &resultOffsets,
                                      Sizes &resultSizes) const {
    resultOffsets = Sizes(offsets);
    resultSizes = Sizes(sizes);
    completeTile(b, getResultSizes(b, op, result), resultOffsets, resultSizes);
    return success();
  }

  FailureOr<TilingResult>
  generateResultTileValue(Operation *op, OpBuilder &b, unsigned result,
                          ArrayRef<OpFoldResult> offsets,
                          ArrayRef<OpFoldResult> sizes) const {
    int64_t rank = Rows(op).rank;
    TilingResult tiled =
        tileRows(op, b, offsets.take_front(rank), sizes.take_front(rank));
    Value tile = tiled.tiledValues[result];
    if (!hasWholeRows(op, op->getResult(result), sizes)) {
      Sizes within(rank, b.getIndexAttr(0));
      llvm::append_range(within, offsets.drop_front(rank));
      tile = takeTile(b, op->getLoc(), tile, within, sizes);
    }
    tiled.tiledValues = {tile};
    return tiled;
  }

  LogicalResult getIterationDomainTileFromResultTile(
      Operation *op, OpBuilder &, unsigned result,
      ArrayRef<OpFoldResult> offsets, ArrayRef<OpFoldResult> sizes,
      SmallVectorImpl<OpFoldResult> &rowOffsets,
      SmallVectorImpl<OpFoldResult> &rowSizes) const {
    rowOffsets = Sizes(offsets.take_front(Rows(op).rank));
    rowSizes = Sizes(sizes.take_front(Rows(op).rank));
    return success(hasWholeRows(op, op->getResult(result), sizes));
  }

  LogicalResult getIterationDomainTileFromOperandTiles(
      Operation *op, OpBuilder &, ArrayRef<unsigned> operands,
      ArrayRef<Sizes> offsets, ArrayRef<Sizes> sizes,
      SmallVectorImpl<OpFoldResult> &rowOffsets,
      SmallVectorImpl<OpFoldResult> &rowSizes) const {
    Rows rows(op);
    for (auto [i, operand] : llvm::enumerate(operands)) {
      if (!llvm::is_contained(rows.operands, operand) ||
          !hasWholeRows(op, op->getOperand(operand), sizes[i]))
        return failure();
      Sizes ownOffsets(offsets[i].begin(), offsets[i].begin() + rows.rank);
      Sizes ownSizes(sizes[i].begin(), sizes[i].begin() + rows.rank);
      if (i > 0 && (ownOffsets != rowOffsets || ownSizes != rowSizes))
        return failure();
      rowOffsets = ownOffsets;
      rowSizes = ownSizes;
    }
    return success();
  }

  FailureOr<TilingResult> getTiledImplementationFromOperandTiles(
      Operation *op, OpBuilder &b, ArrayRef<unsigned> operands,
      ArrayRef<Sizes> offsets, ArrayRef<Sizes> sizes) const {
    Sizes rowOffsets, rowSizes;
    if (failed(getIterationDomainTileFromOperandTiles(
            op, b, operands, offsets, sizes, rowOffsets, rowSizes)))
      return failure();
    return tileRows(op, b, rowOffsets, rowSizes);
  }
};
// NOLINTEND(bugprone-derived-method-shadowing-base-method)
} // namespace

template <typename... OpTs>
static void attachModels(MLIRContext *context) {
  (OpTs::template attachInterface<RowTiling<OpTs>>(*context), ...);
}

void tok::registerTilingModels(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, TokDialect *) {
    attachModels<CodebookSumOp, CombineOp, CrossEntropyGradOp, CrossEntropyOp,
                 EmbeddingOp, GroupedTopKGradOp, GroupedTopKOp, KeyBiasOp,
                 LogProbsGradOp, LogProbsOp, LogitBiasOp, PenalizeOp,
                 RouteWeightsOp, SampleOp, TokenMaskOp, TopKOp, UnpadOp,
                 VocabMaskOp>(context);
  });
}
