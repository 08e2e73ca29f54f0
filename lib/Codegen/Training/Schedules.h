//===- Schedules.h - The training ops, for any target -----------*- C++ -*-===//
//
// These ops need two things of a target: a stable sort, and a *team* of workers
// that sweeps a row and combines what it found.
//
//===----------------------------------------------------------------------===//

#ifndef TOKIR_LIB_CODEGEN_TRAINING_SCHEDULES_H
#define TOKIR_LIB_CODEGEN_TRAINING_SCHEDULES_H

#include "Conversion/Training.h"

namespace mlir::tok {

/// Neighbouring elements of a flat buffer. A width of 1 makes them a scalar.
struct Piece {
  Expr load(Value buffer) const;
  void store(Expr values, Value buffer) const;

  Expr position;
  int64_t width;
  bool isAligned;
  /// Runs before each load, where the target has one.
  void (*prefetch)(const Piece &, Value buffer) = nullptr;
};

class RowTeam {
public:
  virtual ~RowTeam() = default;

  using Step = function_ref<Exprs(Piece, ArrayRef<Expr> state)>;
  /// Covers the positions of `buffer` from `begin` to `end` with pieces, and
  /// returns the state that this worker's pieces leave.
  virtual Exprs sweep(Value buffer, Expr begin, Expr end,
                      ArrayRef<Expr> initial, Step step) = 0;
  using Producer = function_ref<Expr(Piece)>;
  /// Replaces each piece from `begin` to `end` with what `body` gives.
  void rewrite(Value buffer, Expr begin, Expr end, Producer body);
  /// The same for a new result, which nothing has touched yet.
  virtual void fill(Value buffer, Expr begin, Expr end, Producer body) {
    rewrite(buffer, begin, end, body);
  }
  /// The whole team must reach this together.
  virtual Expr allReduce(Expr value, Combiner combine) = 0;
  /// Runs `body` on one worker.
  virtual void once(function_ref<void()> body) = 0;
};

using RowBody = function_ref<void(RowTeam &, Expr row)>;

struct TrainingTarget {
  SortFn sort;
  /// Gives each of `rows` to a team that suits so many `columns`.
  function_ref<void(Expr rows, Expr columns, RowBody)> forEachRow;
};

/// Returns the results of `op`, or none if it is no training op.
Exprs scheduleTraining(Emitter &e, Operation *op, const TrainingTarget &target);

} // namespace mlir::tok

#endif // TOKIR_LIB_CODEGEN_TRAINING_SCHEDULES_H
