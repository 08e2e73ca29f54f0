//===- Schedule.h - What the tuned schedules share --------------*- C++ -*-===//

#ifndef TOKIR_LIB_CODEGEN_SCHEDULE_H
#define TOKIR_LIB_CODEGEN_SCHEDULE_H

#include "Dialect/Tok/Utils/Formulas.h"

namespace mlir::tok {

/// Replaces `op` with the tensors that its schedule has built, if any.
void replaceWithSchedule(Emitter &e, Operation *op, ArrayRef<Expr> results);

/// The two results of a selection, with `k` columns for each row of `input`.
class SelectionResults {
public:
  SelectionResults(Emitter &e, Operation *op, Value input, int64_t k);

  Expr getNumRows() const { return numRows; }
  void store(Expr row, Expr rank, Expr value, Expr index) const;
  Exprs toTensors() const;

private:
  Emitter &e;
  int64_t k;
  Expr numRows;
  /// In the results' shape, and with one dimension.
  Exprs buffers, flatBuffers;
};

/// The input of a `tok.topk` as rows of keys. Masks that nothing else reads are
/// applied as it loads, so that masked logits are never written.
class TopKRows {
public:
  TopKRows(Emitter &e, TopKOp op);

  const VocabWindow &getWindow() const { return window; }
  /// The distance between rows, which includes the excluded columns.
  Expr getPitch() const { return pitch; }
  Type getElementType() const { return logits.getElementType(); }

  /// The keys of `width` columns from the i32 `first`. All lie within the row,
  /// and `width` is at most 32.
  Expr loadKeys(Expr row, Expr first, int64_t width,
                bool isAligned = false) const;
  Expr loadKey(Expr row, Expr column) const;
  void prefetch(Expr row, Expr column) const;

private:
  struct FusedMask {
    ColumnMask mask;
    Expr words, wordsPerRow;
  };
  Expr toKeys(Expr values, Expr row, Expr columns) const;

  Emitter &e;
  Expr pitch;
  VocabWindow window;
  Expr logits;
  /// The last to apply comes first.
  SmallVector<FusedMask, 0> masks;
};

} // namespace mlir::tok

#endif // TOKIR_LIB_CODEGEN_SCHEDULE_H
