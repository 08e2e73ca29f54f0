//===- Dispatch.h - Where the experts' rows lie -----------------*- C++ -*-===//

#ifndef TOKIR_LIB_DIALECT_TOK_UTILS_DISPATCH_H
#define TOKIR_LIB_DIALECT_TOK_UTILS_DISPATCH_H

#include "Dialect/Tok/Utils/Routing.h"
#include "Dialect/Tok/Utils/Sort.h"

namespace mlir::tok {

/// How a plan lays out each segment. A *local* row counts from the first of its
/// segment, and counts and local rows are i32.
class PlanLayout {
public:
  PlanLayout(Emitter &e, DispatchPlanOp op);

  ChosenExpert decode(Expr id) const { return {op, experts, id}; }

  /// How many of an expert's `count` choices get a row. If that is not all of
  /// them, the expert is reported.
  Expr getKept(Expr expert, Expr count) const;
  /// The rows of an expert with `count` choices, including its fillers.
  Expr getRoom(Expr count) const;
  /// Whether the local `row` still belongs to `expert`, which is an index.
  Expr isKept(Expr expert, Expr row) const;

  /// What `sources` holds for a token, which counts from the op's first.
  Expr getSource(Expr token) const { return (firstToken + token).toI32(); }
  /// What `slots` holds for a local row.
  Expr getSlot(Expr segment, Expr row) const {
    return (firstRow + segment * rows).toI32() + row;
  }

  const int64_t experts, choices, segments;
  /// The tokens and the rows of one segment.
  const Expr tokens, rows;

private:
  mutable DispatchPlanOp op;
  Expr firstToken, firstRow;
};

/// Checks the slots of a `tok.combine` or its gradient, and finds their rows.
class RowFinder {
public:
  template <typename OpT>
  RowFinder(Emitter &e, OpT op)
      : op(op), segments(op.getSegments()),
        tokens(e.dim(op.getSlots(), 0) / segments),
        rows(e.dim(op.getRows(), 0) / segments),
        firstRow(op.getSegmentOffset() ? e(op.getSegmentOffset()) * rows
                                       : e.index(0)) {}

  struct Found {
    Expr row;
    /// The slot is neither -1 nor bad data.
    Expr isLive;
  };
  Found find(Expr token, Expr slot) const;

private:
  Operation *op;
  int64_t segments;
  Expr tokens, rows, firstRow;
};

Expr buildRowsGrad(Emitter &e, CombineGradOp op, SortFn sort);

} // namespace mlir::tok

#endif // TOKIR_LIB_DIALECT_TOK_UTILS_DISPATCH_H
