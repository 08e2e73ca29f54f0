//===- Simplify.cpp - Fewer and cheaper tok ops ---------------------------===//

#include "HoistUnpad.h"
#include "Rewrites/ResolveDims.h"
#include "Support/Collect.h"
#include "UseProducers.h"
#include "tokir/Dialect/Tok/Transforms/Passes.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "mlir/Transforms/RegionUtils.h"

namespace mlir::tok {
#define GEN_PASS_DEF_SIMPLIFYPASS
#include "tokir/Dialect/Tok/Transforms/Passes.h.inc"
} // namespace mlir::tok

using namespace mlir;
using namespace mlir::tok;

template <typename MaskOp>
static bool masksToLowest(MaskOp mask) {
  return cast<FloatAttr>(mask.getFillValue()).getValue().isNegInfinity();
}

/// A column masked to -inf loses to every column before it, even to -inf. So
/// while k others remain, it might as well be excluded.
static bool absorbVocabMask(TopKOp topk) {
  OpOperand *logits = &topk.getInputMutable();
  auto grammar = topk.getInput().getDefiningOp<TokenMaskOp>();
  if (grammar && grammar->hasOneUse() && masksToLowest(grammar))
    logits = &grammar.getLogitsMutable();
  auto mask = logits->get().getDefiningOp<VocabMaskOp>();
  if (!mask || mask.getShardOffset() || topk.getShardOffset() ||
      mask.getLogits().getType() != mask.getType())
    return false;

  int64_t kept = *mask.getVocabSize();
  bool isUnseen = topk.getVocabSize() && *topk.getVocabSize() <= kept;
  if (!isUnseen && !(masksToLowest(mask) && topk.getK() <= kept))
    return false;
  OpBuilder builder(topk);
  if (isUnseen || topk.getVocabSize())
    emitSizeChecks(builder,
                   isUnseen ? ShapeConstrainedOpInterface(mask) : topk);
  logits->set(mask.getLogits());
  if (!isUnseen)
    topk.setVocabSize(kept);
  if (mask->use_empty())
    mask.erase();
  return true;
}

static void resolveDims(FunctionOpInterface function) {
  RewritePatternSet patterns(function.getContext());
  populateResolveDimsPatterns(patterns);
  // Sizes that are left unresolved only cost an opportunity. No other op is
  // folded: upstream would turn a dynamic `x ^ x` into a constant with no size.
  (void)applyOpPatternsGreedily(
      llvm::to_vector_of<Operation *>(collect<tensor::DimOp>(function)),
      std::move(patterns),
      GreedyRewriteConfig().setStrictness(
          GreedyRewriteStrictness::ExistingAndNewOps));
  IRRewriter rewriter(function.getContext());
  (void)runRegionDCE(rewriter, function.getFunctionBody());
}

static void hoistUnpads(FunctionOpInterface function) {
  if (collect<UnpadOp>(function).empty())
    return;
  resolveDims(function);
  for (UnpadOp unpad : collect<UnpadOp>(function))
    hoistUnpad(unpad);
  resolveDims(function);
}

static LogicalResult simplify(FunctionOpInterface function) {
  for (Operation *op : collect<Operation *>(function))
    if (failed(checkPlannedBatch(op)))
      return failure();
  for (CrossEntropyGradOp gradient : collect<CrossEntropyGradOp>(function))
    passRemainder(gradient);
  for (TopKOp topk : collect<TopKOp>(function))
    while (absorbVocabMask(topk)) {
    }

  hoistUnpads(function);
  // A dispatch repeats its tokens, so the unpad that it becomes is not hoisted.
  for (EmbeddingOp lookup : collect<EmbeddingOp>(function))
    useSegments(lookup);
  for (CodebookSumOp sum : collect<CodebookSumOp>(function))
    useSegments(sum);
  return success();
}

namespace {
struct SimplifyPass : tok::impl::SimplifyPassBase<SimplifyPass> {
  void runOnOperation() override {
    for (FunctionOpInterface function :
         collect<FunctionOpInterface>(getOperation()))
      if (!function->hasAttr(TokDialect::kPartitionedAttrName) &&
          failed(simplify(function)))
        signalPassFailure();
  }
};
} // namespace
