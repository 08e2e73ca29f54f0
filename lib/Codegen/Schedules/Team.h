//===- Team.h - The workers that share a row --------------------*- C++ -*-===//

#ifndef TOKIR_LIB_CODEGEN_SCHEDULES_TEAM_H
#define TOKIR_LIB_CODEGEN_SCHEDULES_TEAM_H

#include "Dialect/Tok/Utils/Formulas.h"

namespace mlir::tok {

class Kernel;

/// One row of a packed tensor.
struct Row {
  /// Where it starts, in elements.
  Expr getStart() const { return index * pitch; }

  Expr index, pitch;
  /// The size of the elements, which decides how many are loaded at once.
  int64_t elementBytes = 4;
};

/// Neighbouring columns of a row. A width of 1 makes them a scalar.
struct Piece {
  /// Where they lie in a flat buffer of such rows.
  Expr getPosition() const { return row.getStart() + column; }
  Expr load(Value buffer) const;
  void store(Expr values, Value buffer) const;
  /// Runs `prefetch` on each cache line that a later piece will need.
  void lookAhead(function_ref<void(const Piece &)> prefetch) const;

  Row row;
  Expr column;
  int64_t width = 1;
  /// The position is a multiple of the width.
  bool isAligned = false;
  /// So is the pitch, although it may be dynamic.
  bool hasAlignedPitch = false;
  bool looksAhead = false;
};

class RowTeam {
public:
  virtual ~RowTeam() = default;

  using Step = function_ref<Exprs(Piece, ArrayRef<Expr> state)>;
  /// Covers the columns from `begin` to `end` with pieces, and returns the
  /// state that this worker's pieces leave.
  virtual Exprs sweep(Row row, Expr begin, Expr end, ArrayRef<Expr> initial,
                      Step step) = 0;
  /// The same for the indices below `count`, one at a time.
  virtual Exprs share(Expr count, ArrayRef<Expr> initial,
                      function_ref<Exprs(Expr, ArrayRef<Expr>)> step) = 0;

  void forEach(Expr count, function_ref<void(Expr)> body);

  using Producer = function_ref<Expr(Piece)>;
  using Add = function_ref<Exprs(Expr values, ArrayRef<Expr> state)>;
  /// A sweep that adds what `load` gives to the state. It may load several
  /// pieces first, and add them as one vector.
  virtual Exprs fold(Row row, Expr begin, Expr end, ArrayRef<Expr> initial,
                     Producer load, Add add);
  /// Replaces each piece from `begin` to `end` with what `body` gives.
  void rewrite(Value buffer, Row row, Expr begin, Expr end, Producer body);
  /// The same for a new result, which nothing has touched yet.
  virtual void fill(Value buffer, Row row, Expr begin, Expr end,
                    Producer body) {
    rewrite(buffer, row, begin, end, body);
  }

  /// Gives every worker the merge of all workers' states. The whole team must
  /// reach this together.
  virtual Exprs allMerge(ArrayRef<Expr> state, Merge merge) = 0;
  Expr allReduce(Expr value, Combiner combine);
  /// Gives every worker the scalars that one of them loads. The whole team must
  /// reach this together.
  virtual Exprs broadcast(function_ref<Exprs()> load) { return load(); }
  /// Runs `body` on one worker.
  virtual void once(function_ref<void()> body) = 0;
  /// Waits until each worker has come here, and sees what the others stored.
  virtual void synchronize() {}
  /// Stores an integer and returns the old one, before any other worker can.
  virtual Expr exchange(Expr value, Value buffer, ArrayRef<Expr> indices);
};

using RowBody = function_ref<void(RowTeam &, Expr row)>;

/// A team is one CPU thread, with vectors of `lanes` f32s.
void giveRowsToThreads(Emitter &e, int64_t lanes, Expr rows, Expr columns,
                       RowBody body);
/// The threads of `block`.
std::unique_ptr<RowTeam> makeTeam(Emitter &e, Kernel &block);
/// A team is one block of a GPU.
void giveRowsToBlocks(Emitter &e, Expr rows, Expr columns, RowBody body);

} // namespace mlir::tok

#endif // TOKIR_LIB_CODEGEN_SCHEDULES_TEAM_H
