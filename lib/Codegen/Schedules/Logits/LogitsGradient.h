//===- LogitsGradient.h - Where a gradient of logits goes -------*- C++ -*-===//

#ifndef TOKIR_LIB_CODEGEN_SCHEDULES_LOGITS_LOGITSGRADIENT_H
#define TOKIR_LIB_CODEGEN_SCHEDULES_LOGITS_LOGITSGRADIENT_H

#include "Schedules/InPlace.h"
#include "Schedules/RowSource.h"

namespace mlir::tok {

/// The result of a kernel that computes a gradient from logits. It takes their
/// buffer if nothing needs them afterwards.
class LogitsGradient {
public:
  /// The kernel of `fusion`, which is for `op`, has started.
  LogitsGradient(Fusion &fusion, Operation *op, Value input)
      : e(fusion.getScheduler()), sizes(fusion.getSizes(input)),
        isInPlace(!fusion.contains(input.getDefiningOp()) &&
                  isSpentBy(input, op)),
        buffer(isInPlace ? takeBuffer(e, input)
                         : e.allocate(sizes, e(input).getElementType())),
        flat(e.flatten(buffer)),
        logits(isInPlace ? RowSource(fusion, flat,
                                     e.product(ArrayRef(sizes).drop_back()),
                                     sizes.back())
                         : RowSource(fusion, input)) {}

  const RowSource &getLogits() const { return logits; }

  /// Stores `compute` in the columns from `begin` to `end`, and then zeros up
  /// to `limit`.
  void write(RowTeam &team, const Row &row, Expr begin, Expr end, Expr limit,
             function_ref<Expr(Piece)> compute) const {
    if (isInPlace)
      team.rewrite(flat, row, begin, end, compute);
    else
      team.fill(flat, row, begin, end, compute);
    team.rewrite(flat, row, end, limit,
                 [&](Piece) { return e.zero(flat.getElementType()); });
  }
  void store(Expr value, const Row &row, Expr column) const {
    e.store(value, flat, row.getStart() + column);
  }

  Expr finish() const { return e.toTensor(buffer); }

private:
  Scheduler &e;
  Exprs sizes;
  bool isInPlace;
  Expr buffer, flat;
  RowSource logits;
};

} // namespace mlir::tok

#endif // TOKIR_LIB_CODEGEN_SCHEDULES_LOGITS_LOGITSGRADIENT_H
