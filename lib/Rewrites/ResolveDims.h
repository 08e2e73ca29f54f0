//===- ResolveDims.h - Sizes, from where they come from ---------*- C++ -*-===//

#ifndef TOKIR_LIB_REWRITES_RESOLVEDIMS_H
#define TOKIR_LIB_REWRITES_RESOLVEDIMS_H

#include "mlir/IR/PatternMatch.h"

namespace mlir::tok {

/// Rewrites a `tensor.dim` of a result in terms of the op's operands, so that
/// no tensor is kept, or seems to be shared, for its size alone.
void populateResolveDimsPatterns(RewritePatternSet &patterns);

} // namespace mlir::tok

#endif // TOKIR_LIB_REWRITES_RESOLVEDIMS_H
