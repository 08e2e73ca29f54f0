//===- Lowerings.h - What the families' plain forms share -------*- C++ -*-===//

#ifndef TOKIR_LIB_CONVERSION_TOKTOLINALG_LOWERINGS_H
#define TOKIR_LIB_CONVERSION_TOKTOLINALG_LOWERINGS_H

#include "Dialect/Tok/Utils/Formulas.h"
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

void populateBiasLowerings(RewritePatternSet &patterns);
void populateEmbeddingLowerings(RewritePatternSet &patterns);
void populateLogitLowerings(RewritePatternSet &patterns);
void populateMaskLowerings(RewritePatternSet &patterns);
void populatePackingLowerings(RewritePatternSet &patterns);
void populateSelectionLowerings(RewritePatternSet &patterns);
void populateTableUpdateLowerings(RewritePatternSet &patterns);

} // namespace mlir::tok

#endif // TOKIR_LIB_CONVERSION_TOKTOLINALG_LOWERINGS_H
