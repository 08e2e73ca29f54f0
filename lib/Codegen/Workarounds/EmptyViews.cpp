//===- EmptyViews.cpp - Slices of a buffer with no elements ---------------===//
//
// Upstream's verifier refuses any offset into a static size of 0, even 0. Its
// own folds can make a size that at any time, so the cure must run beside them.
//
//===----------------------------------------------------------------------===//

#include "PassDetail.h"
#include "Support/Tensors.h"

#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace mlir::tok {
#define GEN_PASS_DEF_CANONICALIZEPASS
#include "tokir/Codegen/Passes.h.inc"
} // namespace mlir::tok

using namespace mlir;
using namespace mlir::tok;

static LogicalResult replaceEmptyView(memref::SubViewOp view,
                                      PatternRewriter &rewriter) {
  MemRefType type = view.getType();
  if (!hasNoElements(view.getSourceType()))
    return failure();
  SmallVector<OpFoldResult> sizes;
  llvm::SmallBitVector dropped = view.getDroppedDims();
  for (auto [dim, size] : llvm::enumerate(view.getMixedSizes()))
    if (!dropped[dim])
      sizes.push_back(size);
  // No element is reached, so any layout that fits the type will do.
  auto choose = [&](int64_t known) -> OpFoldResult {
    return rewriter.getIndexAttr(ShapedType::isStatic(known) ? known : 0);
  };
  auto [strides, offset] = type.getStridesAndOffset();
  rewriter.replaceOpWithNewOp<memref::ReinterpretCastOp>(
      view, type, view.getSource(), choose(offset), sizes,
      llvm::map_to_vector(strides, choose));
  return success();
}

namespace {
struct Canonicalize : tok::impl::CanonicalizePassBase<Canonicalize> {
  LogicalResult initialize(MLIRContext *context) override {
    RewritePatternSet list(context);
    list.add(replaceEmptyView);
    for (Dialect *dialect : context->getLoadedDialects())
      dialect->getCanonicalizationPatterns(list);
    for (RegisteredOperationName op : context->getRegisteredOperations())
      op.getCanonicalizationPatterns(list, context);
    patterns = std::move(list);
    return success();
  }

  void runOnOperation() override {
    // As in --canonicalize, which does not need to converge either.
    auto config =
        GreedyRewriteConfig()
            .setUseTopDownTraversal()
            .setRegionSimplificationLevel(GreedySimplifyRegionLevel::Normal);
    (void)applyPatternsGreedily(getOperation(), patterns, config);
  }

  FrozenRewritePatternSet patterns;
};
} // namespace
