//===- Fuse.cpp - Fewer passes over memory --------------------------------===//

#include "PassDetail.h"
#include "Rewrites/ResolveDims.h"
#include "Support/Tensors.h"
#include "Tensors/Rewrites.h"

#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace mlir::tok {
#define GEN_PASS_DEF_FUSEPASS
#include "tokir/Codegen/Passes.h.inc"
} // namespace mlir::tok

using namespace mlir;
using namespace mlir::tok;

/// Keeps a kernel within the registers, and compile time linear.
static constexpr size_t kMaxBodyOps = 768;

static constexpr int64_t kMaxRewritesPerOp = 16;

static size_t countOps(linalg::LinalgOp op) {
  return op.getBlock()->getOperations().size();
}

/// Whether fusing computes each element of `operand` about once. A broadcast
/// along the innermost loop is free, because the schedules hoist it.
static bool isReadOnce(linalg::LinalgOp consumer, OpOperand *operand) {
  AffineMap map = consumer.getMatchingIndexingMap(operand);
  return map.isPermutation() ||
         (consumer.isAllParallelLoops() && map.isProjectedPermutation() &&
          !map.isFunctionOfDim(map.getNumDims() - 1));
}

static bool shouldFuse(OpOperand *operand) {
  auto producer = operand->get().getDefiningOp<linalg::LinalgOp>();
  auto consumer = dyn_cast<linalg::LinalgOp>(operand->getOwner());
  if (!producer || !consumer)
    return true;
  // Upstream would update such a producer's result once for each read of it.
  auto readsInit = [](BlockArgument init) { return !init.use_empty(); };
  if (llvm::any_of(producer.getRegionOutputArgs(), readsInit) &&
      !consumer.getMatchingIndexingMap(operand).isPermutation())
    return false;
  return producer->getBlock() == consumer->getBlock() &&
         llvm::all_of(producer->getUsers(),
                      [&](Operation *user) { return user == consumer; }) &&
         isReadOnce(consumer, operand) && isMemoryEffectFree(producer) &&
         countOps(producer) + countOps(consumer) <= kMaxBodyOps;
}

/// Whether `tensor` could replace `operand` without contradicting a static
/// size.
static bool fitsLoops(linalg::GenericOp op, OpOperand &operand, Value tensor) {
  AffineMap map = op.getMatchingIndexingMap(&operand);
  if (!llvm::all_of(op.getIndexingMapsArray(),
                    [](AffineMap own) { return own.isProjectedPermutation(); }))
    return false;
  for (auto [dim, size] : llvm::enumerate(getTensorType(tensor).getShape())) {
    SmallVector<std::pair<Value, unsigned>> others;
    op.mapIterationSpaceDimToAllOperandDims(map.getDimPosition(dim), others);
    for (auto [other, otherDim] : others)
      if (failed(verifyCompatibleDims(
              {size, cast<ShapedType>(other.getType()).getDimSize(otherDim)})))
        return false;
  }
  return true;
}

/// Where an empty tensor's size turns out to be constant, upstream makes it
/// static and casts it back. It then replaces such an output by a new empty
/// tensor, and starts again. Taking the cast into the op ends that.
static LogicalResult absorbCastOfEmpty(linalg::GenericOp op,
                                       PatternRewriter &rewriter) {
  for (OpOperand &init : op.getDpsInitsMutable()) {
    auto cast = init.get().getDefiningOp<tensor::CastOp>();
    if (!cast || !cast.getSource().getDefiningOp<tensor::EmptyOp>() ||
        !tensor::canFoldIntoConsumerOp(cast) ||
        !fitsLoops(op, init, cast.getSource()))
      continue;
    OpResult result = op.getTiedOpResult(&init);
    rewriter.modifyOpInPlace(op, [&] {
      init.set(cast.getSource());
      result.setType(cast.getSource().getType());
    });
    rewriter.setInsertionPointAfter(op);
    auto back =
        tensor::CastOp::create(rewriter, op.getLoc(), cast.getType(), result);
    rewriter.replaceAllUsesExcept(result, back, back);
    return success();
  }
  return failure();
}

LogicalResult tok::fuseElementwise(Operation *root) {
  MLIRContext *context = root->getContext();
  if (failed(generalize(root)))
    return failure();
  resolveDimsBackwards(root);
  fuseRowScalars(root);

  RewritePatternSet patterns(context);
  linalg::populateElementwiseOpsFusionPatterns(patterns, shouldFuse);
  patterns.add(absorbCastOfEmpty, /*benefit=*/2);
  populateResolveDimsPatterns(patterns);
  context->getLoadedDialect<linalg::LinalgDialect>()
      ->getCanonicalizationPatterns(patterns);
  linalg::GenericOp::getCanonicalizationPatterns(patterns, context);
  tensor::DimOp::getCanonicalizationPatterns(patterns, context);
  tensor::EmptyOp::getCanonicalizationPatterns(patterns, context);
  // Upstream's patterns can undo each other for ever around a tensor.cast.
  // What is not fused when the driver gives up is still right.
  GreedyRewriteConfig config;
  config.setUseTopDownTraversal().setMaxNumRewrites(
      kMaxRewritesPerOp * collect<Operation *>(root).size());
  (void)applyPatternsGreedily(root, std::move(patterns), config);
  return success();
}

namespace {
struct Fuse : tok::impl::FusePassBase<Fuse> {
  void runOnOperation() override {
    if (failed(fuseElementwise(getOperation())))
      signalPassFailure();
  }
};
} // namespace
