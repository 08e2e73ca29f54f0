//===- Logits.h - The schedules of top-k and the loss -----------*- C++ -*-===//

#ifndef TOKIR_LIB_CODEGEN_SCHEDULES_LOGITS_LOGITS_H
#define TOKIR_LIB_CODEGEN_SCHEDULES_LOGITS_LOGITS_H

#include "Dialect/Tok/Utils/Logits.h"
#include "Schedules/Epilogue.h"
#include "Schedules/Slabs.h"

namespace mlir::tok {

/// A search for the `k` best of the first `count` columns of each row.
struct TopKSearch {
  const RowSource &rows;
  Expr count;
  int64_t k;
  /// Takes the candidate of an i32 `rank`, which is `kNoCandidate` once the
  /// columns have run out. The row is not read again after the first call.
  function_ref<void(Expr row, Expr rank, Expr candidate)> output;
};

/// The greatest `k` for a tournament.
constexpr int64_t kMaxTournamentRounds = 512;

void searchByTournament(Scheduler &e, const TopKSearch &search);
void searchBySorting(Scheduler &e, const TopKSearch &search);
void searchOnGPU(Scheduler &e, const TopKSearch &search);

/// Finds the `k` best columns of rows that come in slabs with a margin of `k`.
class TopKOfSlabs {
public:
  /// `type` is that of the slabs' elements.
  TopKOfSlabs(Scheduler &e, Expr rows, int64_t k, Type type);

  /// The last slab calls `finish` as `TopKSearch::output`, and with the i32
  /// column in the whole row.
  void add(const Slab &slab,
           function_ref<void(Expr row, Expr rank, Expr candidate, Expr column)>
               finish) const;

private:
  Scheduler &e;
  int64_t k;
  Type type;
  /// The winners' columns: one slab reads a half, and writes the other.
  Expr origins;
};

void scheduleLoss(Scheduler &e, CrossEntropyOp op);
Exprs scheduleLossGrad(Scheduler &e, CrossEntropyGradOp op);
Exprs scheduleLogProbs(Scheduler &e, LogProbsOp op);
Exprs scheduleLogProbsGrad(Scheduler &e, LogProbsGradOp op);

} // namespace mlir::tok

#endif // TOKIR_LIB_CODEGEN_SCHEDULES_LOGITS_LOGITS_H
