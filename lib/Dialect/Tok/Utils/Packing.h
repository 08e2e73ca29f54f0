//===- Packing.h - Slots, and the positions that they name ------*- C++ -*-===//

#ifndef TOKIR_LIB_DIALECT_TOK_UTILS_PACKING_H
#define TOKIR_LIB_DIALECT_TOK_UTILS_PACKING_H

#include "Dialect/Tok/Utils/Formulas.h"

namespace mlir::tok {

Expr isRealToken(Expr maskElement);

/// The slots that a row of `width` positions keeps for `length` real tokens.
Expr getKeptSlots(UnpadPlanOp op, Expr length, Expr width);

/// What a plan derives from the tensor of its rows' `lengths`, row by row.
struct PlanTotals {
  PlanTotals(Emitter &e, UnpadPlanOp op, Expr lengths);

  /// The indices that each segment has room for.
  Expr capacity;
  /// The op's results of these names.
  Expr cuSeqlens, maxSeqlen;
};

/// The global position of the first local token; `shardOffset` may be null.
Expr getFirstPosition(Value shardOffset, Expr width);

/// Checks the indices of one packing op and turns them into local positions.
class SlotDecoder {
public:
  template <typename OpT>
  SlotDecoder(Emitter &e, OpT op, Expr rows, Expr width)
      : op(op), rows(rows), width(width), segments(op.getSegments()),
        numSlots(e.dim(op.getIndices(), 0)),
        firstPosition(getFirstPosition(op.getShardOffset(), width)) {}

  struct Slot {
    /// The index is -1.
    Expr isSpare;
    /// The index names a position. If neither holds, it is bad data.
    Expr isLive;
    Expr position;
  };
  /// Decodes `index`, the element of the indices at `slot`.
  Slot decode(Expr slot, Expr index) const;

  /// The row and column of a live position.
  Exprs locate(Expr position) const;

private:
  Operation *op;
  Expr rows, width;
  int64_t segments;
  Expr numSlots, firstPosition;
};

/// `tok.pad` first finds the *owner* of each position, which is the slot that
/// names it or one of these, so that it can then write its result just once.
constexpr int32_t kNoOwner = -1;
constexpr int32_t kRepeatedOwner = -2;

/// Returns whether `index` is the first to name a position that had `owner`,
/// and reports it if not.
Expr checkFirstOwner(PadOp op, Expr owner, Expr index);

/// The second half of `tok.pad`. `owners` has an i32 for each position.
Expr gatherFromOwners(Emitter &e, PadOp op, Value owners);

} // namespace mlir::tok

#endif // TOKIR_LIB_DIALECT_TOK_UTILS_PACKING_H
