//===- KeepUnwrittenElements.cpp - Outputs that are written in part -------===//
//
// Upstream's fusion and bufferization take an output that a linalg body does
// not read for one that it overwrites. That loses the elements which the op
// skips: those outside the image of its map, or all of them if a reduction is
// empty.
//
//===----------------------------------------------------------------------===//

#include "PassDetail.h"
#include "Workarounds/Workarounds.h"

#include "mlir/Dialect/Linalg/Transforms/Transforms.h"

using namespace mlir;
using namespace mlir::tok;

/// Whether `op` writes every element of `output`, whatever its sizes.
static bool overwrites(linalg::LinalgOp op, OpOperand &output) {
  llvm::SmallBitVector seen(op.getNumLoops());
  for (auto [index, size] :
       llvm::zip_equal(op.getMatchingIndexingMap(&output).getResults(),
                       op.getShape(&output))) {
    auto loop = dyn_cast<AffineDimExpr>(index);
    if (loop && !seen[loop.getPosition()])
      seen.set(loop.getPosition());
    else if (size != 1)
      return false;
  }
  return seen.all();
}

void tok::keepUnwrittenElements(Operation *root) {
  for (auto op : collect<linalg::LinalgOp>(root)) {
    auto isLost = [&](OpOperand &output) {
      return !op.payloadUsesValueFromOperand(&output) &&
             !overwrites(op, output);
    };
    if (!op.hasPureTensorSemantics() ||
        llvm::none_of(op.getDpsInitsMutable(), isLost))
      continue;
    IRRewriter rewriter(op);
    if (auto generic = linalg::generalizeNamedOp(rewriter, op);
        succeeded(generic))
      op = *generic;
    // A choice that only LLVM sees through makes the body read the output.
    Emitter e(op.getBlock()->getTerminator());
    Expr always = e.emit<LLVM::FreezeOp>(Value(e.i1(true)));
    for (OpOperand &output :
         llvm::make_filter_range(op.getDpsInitsMutable(), isLost)) {
      OpOperand *yielded = op.getMatchingYieldValue(&output);
      yielded->set(select(always, e(yielded->get()),
                          e(op.getMatchingBlockArgument(&output))));
    }
  }
}
