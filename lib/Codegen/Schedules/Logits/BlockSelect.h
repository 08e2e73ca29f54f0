//===- BlockSelect.h - A block's search for the best ------------*- C++ -*-===//

#ifndef TOKIR_LIB_CODEGEN_SCHEDULES_LOGITS_BLOCKSELECT_H
#define TOKIR_LIB_CODEGEN_SCHEDULES_LOGITS_BLOCKSELECT_H

#include "GPU/Kernel.h"

namespace mlir::tok {

/// Distinct candidates, in *groups* that one thread loads together. Numbers of
/// items and groups are i32.
struct CandidateGroups {
  Expr count;
  function_ref<Exprs(Expr group)> load;
};

/// Finds which candidates are among the best, with all threads of a block.
class BlockSelect {
public:
  /// Candidates below `floor` do not count.
  BlockSelect(Emitter &e, Kernel &block, Expr floor);

  /// The shared memory that this takes.
  static constexpr int64_t kSharedBytes = 3400;

  /// Prepares for one `findThreshold` and two `gather`s, and ends with a
  /// barrier.
  void reset();

  /// A bound that from `wanted` to `allowed` of the `count` items reach, or all
  /// if there are fewer. It is fixed byte by byte, from a histogram of each.
  Expr findThreshold(const CandidateGroups &items, Expr count, Expr wanted,
                     int64_t allowed);

  /// Calls `keep` on the items that reach `threshold`, with slots from zero in
  /// no fixed order. Ends with a barrier, and returns their number.
  Expr gather(const CandidateGroups &items, Expr threshold,
              function_ref<void(Expr slot, Expr candidate)> keep);

private:
  Expr findBest(const CandidateGroups &items);
  void clearHistogram(Expr histogram);
  Exprs findBin(Expr histogram, Expr wanted);

  Emitter &e;
  Kernel &block;
  Expr floor;
  /// In shared memory.
  Expr bins, counters, warpBests;
  int64_t numGathers = 0;
};

} // namespace mlir::tok

#endif // TOKIR_LIB_CODEGEN_SCHEDULES_LOGITS_BLOCKSELECT_H
