//===- TokToLinalg.h - The plain form of each tok op ------------*- C++ -*-===//

#ifndef TOKIR_CONVERSION_TOKTOLINALG_H
#define TOKIR_CONVERSION_TOKTOLINALG_H

#include "mlir/IR/PatternMatch.h"

namespace mlir::tok {

/// Lowers every op on tensors. What it builds holds `tok.check` ops.
void populateTokToLinalgPatterns(RewritePatternSet &patterns);

} // namespace mlir::tok

#endif // TOKIR_CONVERSION_TOKTOLINALG_H
