//===- BlockSelect.h - A block's search for the k best ----------*- C++ -*-===//

#ifndef TOKIR_LIB_CODEGEN_SCHEDULES_LOGITS_BLOCKSELECT_H
#define TOKIR_LIB_CODEGEN_SCHEDULES_LOGITS_BLOCKSELECT_H

#include "GPU/Kernel.h"

namespace mlir::tok {

/// Finds the best of any number of items, with all threads of a block. It fixes
/// the worst winner's candidate byte by byte, from a histogram of each, until
/// just enough items lie at or above it. Items and counts are i32.
class BlockSelect {
public:
  /// `maxItems` sizes the cache of keys, and is no limit.
  BlockSelect(Emitter &e, Kernel &block, int64_t maxItems);

  struct Items {
    Expr count;
    function_ref<Expr(Expr item)> loadKey;
    /// Differs for every item.
    function_ref<Expr(Expr item)> getPosition;
  };

  /// Calls `keep` once for each of the `min(k, count)` best candidates, with
  /// slots from zero in no fixed order. Ends with a barrier, and returns their
  /// number.
  Expr run(const Items &items, int64_t k,
           function_ref<void(Expr slot, Expr candidate)> keep);

private:
  Expr findBest(const Items &items);
  Expr findThreshold(const Items &items, Expr wanted);
  Exprs findBin(Expr wanted);
  Expr getCandidate(const Items &items, Expr item);

  Emitter &e;
  Kernel &block;
  int64_t cacheSize;
  /// In shared memory.
  Expr cache, bins, numKept, warpBests;
};

} // namespace mlir::tok

#endif // TOKIR_LIB_CODEGEN_SCHEDULES_LOGITS_BLOCKSELECT_H
