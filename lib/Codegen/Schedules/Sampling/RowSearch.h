//===- RowSearch.h - What a sampler asks of a row ---------------*- C++ -*-===//

#ifndef TOKIR_LIB_CODEGEN_SCHEDULES_SAMPLING_ROWSEARCH_H
#define TOKIR_LIB_CODEGEN_SCHEDULES_SAMPLING_ROWSEARCH_H

#include "Schedules/Sampling/Leaves.h"

namespace mlir::tok {

/// Each search is exact, and reads only the leaves that it must. Floors are at
/// least `getLowestFloor`.
class RowSearch {
public:
  RowSearch(Emitter &e, Leaves &leaves) : e(e), leaves(leaves) {}

  /// The best candidate, or `kNoCandidate` in a row of no columns.
  Expr findBest();
  /// The candidate from `floor` up with the greatest score, if there is one.
  Expr findWinner(const Scorer &scorer, Expr floor);
  /// The floor that keeps `k` columns, an i64, or all if there are fewer.
  Expr findFloorOfCount(Expr best, Expr k);
  /// The winner among the columns that `floor` and the row's `top_p` keep.
  Expr findWinnerInNucleus(const SampleRow &row, Expr best, Expr floor,
                           Expr floorOfTotal);

  /// Of the columns from a floor up. All are i64.
  struct Tally {
    Expr count, mass;
    /// The least of their candidates.
    Expr worst;
  };
  /// Without `masses`, the mass is the count.
  Tally tally(Expr floor, const Masses *masses);

private:
  using AddKept = function_ref<Exprs(Expr logits, Expr columns, Expr isKept,
                                     ArrayRef<Expr>)>;
  /// Folds the columns from `floor` up, in the leaves that `isWanted` if that
  /// is given.
  Exprs foldKept(Expr floor, ArrayRef<Expr> initial, AddKept add, Merge merge,
                 function_ref<Expr(const Summaries &)> isWanted = nullptr);
  /// The mass from `floor` up.
  Expr sumMasses(const Masses &masses, Expr floor);
  /// No more than that, from the summaries alone.
  Expr sumMassesOfLeaders(const Masses &masses, Expr floor);
  /// The greatest floor from `lowest` up whose tally has a mass of `limit`.
  Expr bisect(Expr lowest, Expr best, Expr limit, const Masses *masses);

  Emitter &e;
  Leaves &leaves;
};

} // namespace mlir::tok

#endif // TOKIR_LIB_CODEGEN_SCHEDULES_SAMPLING_ROWSEARCH_H
