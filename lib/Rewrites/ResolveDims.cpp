//===- ResolveDims.cpp - Sizes, from where they come from -----------------===//

#include "Rewrites/ResolveDims.h"

#include "Support/Collect.h"
#include "tokir/Support/Emitter.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/Transforms/Transforms.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::tok;

static LogicalResult resolveElementwiseDim(tensor::DimOp op,
                                           PatternRewriter &rewriter) {
  Operation *source = op.getSource().getDefiningOp();
  if (!source || !OpTrait::hasElementwiseMappableTraits(source))
    return failure();
  Value operand = *llvm::find_if(source->getOperands(), [](Value value) {
    return isa<TensorType>(value.getType());
  });
  rewriter.modifyOpInPlace(op, [&] { op.getSourceMutable().set(operand); });
  return success();
}

/// Upstream's pattern crashes on a dimension that does not exist.
static LogicalResult resolveMissingDim(tensor::DimOp op,
                                       PatternRewriter &rewriter) {
  TensorType type = op.getSource().getType();
  std::optional<int64_t> dim = op.getConstantIndex();
  if (!dim || !type.hasRank() || (*dim >= 0 && *dim < type.getRank()))
    return failure();
  Emitter e(op.getLoc(), rewriter);
  e.require(e.i1(false), "'tensor.dim' op expects a dimension below the rank");
  rewriter.replaceOp(op, Value(e.index(0)));
  return success();
}

/// Upstream derives a linalg result's size from the indices that the op writes,
/// which is wrong where it leaves the last ones out. Returns the operand that
/// has the size in that case, and else null.
static Value getPartlyWrittenOutput(Value result, int64_t dim) {
  auto op = result.getDefiningOp<linalg::LinalgOp>();
  if (!op)
    return {};
  OpOperand *output =
      op.getDpsInitOperand(cast<OpResult>(result).getResultNumber());
  AffineMap map = op.getMatchingIndexingMap(output);
  return isa<AffineDimExpr>(map.getResult(dim)) ? Value() : output->get();
}

static LogicalResult resolvePartlyWrittenDim(tensor::DimOp op,
                                             PatternRewriter &rewriter) {
  std::optional<int64_t> dim = op.getConstantIndex();
  Value output = dim ? getPartlyWrittenOutput(op.getSource(), *dim) : Value();
  if (!output)
    return failure();
  rewriter.modifyOpInPlace(op, [&] { op.getSourceMutable().set(output); });
  return success();
}

void tok::populateResolveDimsPatterns(RewritePatternSet &patterns) {
  memref::populateResolveRankedShapedTypeResultDimsPatterns(patterns);
  patterns.add(resolveElementwiseDim);
  patterns.add(resolvePartlyWrittenDim, /*benefit=*/2);
  patterns.add(resolveMissingDim, /*benefit=*/3);
}

static void resolveTogether(OpResult result, int64_t dim) {
  SmallVector<tensor::DimOp> askers;
  for (Operation *user : result.getUsers())
    if (auto op = dyn_cast<tensor::DimOp>(user);
        op && op.getConstantIndex() == dim && !op->use_empty())
      askers.push_back(op);
  if (askers.empty())
    return;
  Operation *producer = result.getOwner();
  Emitter e(producer);
  Value output = getPartlyWrittenOutput(result, dim);
  FailureOr<OpFoldResult> size =
      output ? e.dim(output, dim).folded()
             : reifyDimOfResult(e, producer, result.getResultNumber(), dim);
  if (failed(size))
    return;
  Value value = e(*size);
  for (tensor::DimOp op : askers)
    op.replaceAllUsesWith(value);
}

void tok::resolveDimsBackwards(Operation *root) {
  for (auto op : collectBackwards<ReifyRankedShapedTypeOpInterface>(root))
    for (OpResult result : op->getResults())
      if (auto type = dyn_cast<RankedTensorType>(result.getType()))
        for (int64_t dim : llvm::seq(type.getRank()))
          if (type.isDynamicDim(dim))
            resolveTogether(result, dim);
}
