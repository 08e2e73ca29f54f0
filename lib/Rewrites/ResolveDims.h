//===- ResolveDims.h - Sizes, from where they come from ---------*- C++ -*-===//

#ifndef TOKIR_LIB_REWRITES_RESOLVEDIMS_H
#define TOKIR_LIB_REWRITES_RESOLVEDIMS_H

#include "mlir/IR/PatternMatch.h"

namespace mlir::tok {

/// Rewrites a `tensor.dim` of a result in terms of the op's operands, so that
/// no tensor is kept, or seems to be shared, for its size alone.
void populateResolveDimsPatterns(RewritePatternSet &patterns);

/// Does most of that work in one pass, and leaves the dead ops. The patterns
/// alone take each `tensor.dim` back through a chain of ops on its own, in
/// quadratic time.
void resolveDimsBackwards(Operation *root);

} // namespace mlir::tok

#endif // TOKIR_LIB_REWRITES_RESOLVEDIMS_H
