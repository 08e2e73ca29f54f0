//===- Raise.cpp - Front ends' idioms as tok ops --------------------------===//

#include "Idioms.h"
#include "Support/Collect.h"
#include "tokir/Conversion/Passes.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/IR/Iterators.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

namespace mlir::tok {
#define GEN_PASS_DEF_RAISEPASS
#include "tokir/Conversion/Passes.h.inc"
} // namespace mlir::tok

using namespace mlir;
using namespace mlir::tok;

/// A front end's maximum often computes an argmax that nothing reads.
static void dropUnusedResults(linalg::GenericOp op) {
  IRRewriter rewriter(op);
  if (op->getNumResults() > 1 && op.getNumReductionLoops() > 0 &&
      llvm::any_of(op->getResults(), [](Value v) { return v.use_empty(); }))
    (void)linalg::deduplicateOperandsAndRemoveDeadResults(
        rewriter, op,
        /*removeOutputs=*/true);
}

static void eraseDeadOps(Operation *function) {
  function->walk<WalkOrder::PostOrder, ReverseIterator>([&](Operation *op) {
    if (op != function && isOpTriviallyDead(op))
      op->erase();
  });
}

/// Whether shardings are written on its ops, which new ops would lack.
static bool isPropagated(Operation *function) {
  return function->hasAttr(TokDialect::kPartitionedAttrName) ||
         llvm::any_of(collect<Operation *>(function), [](Operation *op) {
           return op->hasAttr("tok.result_shardings");
         });
}

template <typename OpT>
static void raiseEach(Operation *function, void (*raise)(OpT)) {
  // An op in a linalg body is neither sharded nor scheduled.
  auto ops = llvm::filter_to_vector(collect<OpT>(function), [](Operation *op) {
    return !op->getParentOfType<linalg::LinalgOp>();
  });
  llvm::for_each(ops, raise);
  if (!ops.empty())
    eraseDeadOps(function);
}

namespace {
struct RaisePass : tok::impl::RaisePassBase<RaisePass> {
  void runOnOperation() override {
    auto functions = llvm::filter_to_vector(
        collect<FunctionOpInterface>(getOperation()), [](Operation *function) {
          return !function->getParentOfType<FunctionOpInterface>() &&
                 !isPropagated(function);
        });
    for (Operation *function : functions) {
      raiseEach(function, raiseGather);
      raiseEach(function, raiseLookups);
      raiseEach(function, raiseSum);
      raiseEach(function, dropUnusedResults);
      raiseEach(function, raiseArgmax);
      raiseEach(function, raiseVocabCut);
    }
  }
};
} // namespace
