//===- Logits.h - The schedules of top-k and the loss -----------*- C++ -*-===//

#ifndef TOKIR_LIB_CODEGEN_SCHEDULES_LOGITS_LOGITS_H
#define TOKIR_LIB_CODEGEN_SCHEDULES_LOGITS_LOGITS_H

#include "Dialect/Tok/Utils/Logits.h"
#include "Schedules/Schedule.h"
#include "Schedules/SelectionResults.h"

namespace mlir::tok {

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

Exprs scheduleOnCPU(Emitter &e, TopKOp op, int64_t width);
Exprs scheduleOnGPU(Emitter &e, TopKOp op);

/// The rows of a tensor, one for each token.
struct TokenRows {
  TokenRows(Emitter &e, Value tensor) : e(e), tokens(e.dims(tensor)) {
    pitch = tokens.pop_back_val();
    count = e.product(tokens);
  }

  Expr allocatePerToken() const { return e.allocate(tokens, e.getF32Type()); }
  Exprs locate(Expr row) const { return e.delinearize(row, tokens); }

  Emitter &e;
  Exprs tokens;
  Expr pitch, count;
};

LogitSums sumLogits(Emitter &e, RowTeam &team, Value logits, Expr begin,
                    Expr end, bool needsGaps);

} // namespace mlir::tok

#endif // TOKIR_LIB_CODEGEN_SCHEDULES_LOGITS_LOGITS_H
