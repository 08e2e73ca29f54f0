//===- TokToLinalg.cpp - The plain form of each tok op --------------------===//

#include "Lowerings.h"
#include "tokir/Conversion/Passes.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"

namespace mlir::tok {
#define GEN_PASS_DEF_TOKTOLINALGPASS
#include "tokir/Conversion/Passes.h.inc"
} // namespace mlir::tok

using namespace mlir;
using namespace mlir::tok;

void tok::populateTokToLinalgPatterns(RewritePatternSet &patterns) {
  populateDispatchLowerings(patterns);
  populateEmbeddingLowerings(patterns);
  populateLogProbsLowerings(patterns);
  populateLogitsLowerings(patterns);
  populatePackingLowerings(patterns);
  populateRoutingLowerings(patterns);
  populateSamplingLowerings(patterns);
}

namespace {
struct TokToLinalg : tok::impl::TokToLinalgPassBase<TokToLinalg> {
  using Base::Base;

  void runOnOperation() override {
    RewritePatternSet patterns(&getContext());
    populateTokToLinalgPatterns(patterns);
    walkAndApplyPatterns(getOperation(), std::move(patterns));
    if (checks)
      return;
    IRRewriter rewriter(&getContext());
    getOperation()->walk(
        [&](CheckOp op) { rewriter.replaceOp(op, op.getCondition()); });
  }
};
} // namespace
