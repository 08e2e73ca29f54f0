//===- Collect.h - Lists of ops that a rewrite may change -------*- C++ -*-===//

#ifndef TOKIR_LIB_SUPPORT_COLLECT_H
#define TOKIR_LIB_SUPPORT_COLLECT_H

#include "mlir/IR/BuiltinOps.h"
#include "llvm/ADT/SmallVectorExtras.h"

namespace mlir::tok {

/// The ops of type `OpT` under `root`, outermost first, as a list that stays
/// valid while each is replaced.
template <typename OpT>
SmallVector<OpT> collect(Operation *root) {
  SmallVector<OpT> ops;
  root->walk<WalkOrder::PreOrder>([&](OpT op) { ops.push_back(op); });
  return ops;
}

/// The same without those in a nested module, which has symbols of its own.
template <typename OpT>
SmallVector<OpT> collectOwn(ModuleOp module) {
  return llvm::filter_to_vector(collect<OpT>(module), [&](Operation *op) {
    return op->getParentOfType<ModuleOp>() == module;
  });
}

/// Like `collect`, but from last to first, and so innermost first.
template <typename OpT>
SmallVector<OpT> collectBackwards(Operation *root) {
  SmallVector<OpT> ops = collect<OpT>(root);
  std::reverse(ops.begin(), ops.end());
  return ops;
}

} // namespace mlir::tok

#endif // TOKIR_LIB_SUPPORT_COLLECT_H
