//===- Lowerings.h - What the families' plain forms share -------*- C++ -*-===//

#ifndef TOKIR_LIB_CONVERSION_TOKTOLINALG_LOWERINGS_H
#define TOKIR_LIB_CONVERSION_TOKTOLINALG_LOWERINGS_H

#include "Dialect/Tok/Utils/Logits.h"
#include "tokir/Conversion/TokToLinalg.h"

namespace mlir::tok {

/// Adds a pattern that replaces an `OpT` with what `lower` returns.
template <typename OpT, Exprs (*lower)(Emitter &, OpT)>
void addLowering(RewritePatternSet &patterns) {
  patterns.add(+[](OpT op, PatternRewriter &rewriter) -> LogicalResult {
    Emitter e(op.getLoc(), rewriter);
    rewriter.replaceOp(op, e.castTo(lower(e, op), op->getResultTypes()));
    return success();
  });
}

void populateDispatchLowerings(RewritePatternSet &patterns);
void populateEmbeddingLowerings(RewritePatternSet &patterns);
void populateLogProbsLowerings(RewritePatternSet &patterns);
void populateLogitsLowerings(RewritePatternSet &patterns);
void populatePackingBiasLowerings(RewritePatternSet &patterns);
void populatePackingLowerings(RewritePatternSet &patterns);
void populateRoutingLowerings(RewritePatternSet &patterns);
void populateSamplingLowerings(RewritePatternSet &patterns);

/// `sizes` or a position, with its last entry replaced.
Exprs withLast(ArrayRef<Expr> list, Expr last);

/// The `k` best candidates of each row, best first. Each round finds the best
/// that is below the last round's.
Expr selectBest(Emitter &e, Value candidates, int64_t k);

/// Adds up `count` looked-up elements, in order and in f32. If there is a
/// `getWeight`, each is multiplied by its weight first.
Expr sumLookups(Emitter &e, int64_t count, function_ref<Expr(Expr)> lookUp,
                function_ref<Expr(Expr)> getWeight = nullptr);

/// A tensor of each of the sums, over the first `count` logits of each row.
LogitSums sumLogits(Emitter &e, Value logits, Expr count,
                    Gaps kind = Gaps::Plain);

} // namespace mlir::tok

#endif // TOKIR_LIB_CONVERSION_TOKTOLINALG_LOWERINGS_H
