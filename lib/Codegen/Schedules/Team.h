//===- Team.h - The workers that share a row --------------------*- C++ -*-===//

#ifndef TOKIR_LIB_CODEGEN_SCHEDULES_TEAM_H
#define TOKIR_LIB_CODEGEN_SCHEDULES_TEAM_H

#include "Dialect/Tok/Utils/Formulas.h"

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

/// A team is one CPU thread, with vectors of `lanes` f32s.
void giveRowsToThreads(Emitter &e, int64_t lanes, Expr rows, Expr columns,
                       RowBody body);
/// A team is one block of a GPU.
void giveRowsToBlocks(Emitter &e, Expr rows, Expr columns, RowBody body);

} // namespace mlir::tok

#endif // TOKIR_LIB_CODEGEN_SCHEDULES_TEAM_H
