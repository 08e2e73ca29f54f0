//===- ColumnCode.h - Fused code for the pieces of a row --------*- C++ -*-===//

#ifndef TOKIR_LIB_CODEGEN_SCHEDULES_COLUMNCODE_H
#define TOKIR_LIB_CODEGEN_SCHEDULES_COLUMNCODE_H

#include "Loops/Vectorizer.h"
#include "Schedules/ElementReader.h"

#include "mlir/IR/OwningOpRef.h"

namespace mlir::tok {

/// Scalar code for one column of one row, which can be emitted for any piece of
/// that row. What the columns share is emitted once, where this is made.
class ColumnCode {
public:
  /// What the code is written in terms of.
  struct Arguments {
    /// The point in `sizes`, whose last has the columns, of this column.
    Point locate(Expr row, ArrayRef<Expr> sizes) const;

    ElementReader &reader;
    Expr column;
    /// As `Piece::getPosition`.
    Expr position;
    /// What the schedule gives for each column.
    ArrayRef<Expr> inputs;
  };
  using Body = function_ref<Exprs(const Arguments &)>;

  ColumnCode(Fusion &fusion, Body body,
             const KnownElements &known = KnownElements(),
             TypeRange inputTypes = {});

  /// The results for `piece`: vectors, unless its width is 1.
  Exprs emit(const Piece &piece, ArrayRef<Expr> inputs = {}) const;
  /// Asks for the cache lines that `piece` would load first. It may lie outside
  /// the row.
  void prefetch(const Piece &piece) const;
  /// What the scalar code yields.
  ValueRange getResults() const {
    return getBlock().getTerminator()->getOperands();
  }
  /// Whether some load takes neighbouring elements for neighbouring columns.
  bool hasStreams() const { return !vectorizer->getStreams().empty(); }

private:
  Block &getBlock() const { return holder.get()->getRegion(0).front(); }
  Exprs emitAtOnce(const Piece &piece, ArrayRef<Expr> inputs) const;
  Exprs emitInTurn(const Piece &piece, ArrayRef<Expr> inputs) const;

  Emitter &e;
  ElementReader reader;
  /// Owns the scalar code, which lies outside the module.
  OwningOpRef<Operation *> holder;
  std::optional<Vectorizer> vectorizer;
  IRMapping rowStart;
};

} // namespace mlir::tok

#endif // TOKIR_LIB_CODEGEN_SCHEDULES_COLUMNCODE_H
