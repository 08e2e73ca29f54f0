//===- Packing.cpp - Slots, and the positions that they name --------------===//

#include "Dialect/Tok/Utils/Packing.h"

using namespace mlir;
using namespace mlir::tok;

Expr tok::isRealToken(Expr maskElement) {
  return maskElement.getEmitter().signless(maskElement) != 0;
}

Expr tok::getKeptSlots(UnpadPlanOp op, Expr length, Expr width) {
  // No row is wider than this, so the limits change nothing but the overflow.
  int64_t align = std::min<int64_t>(op.getAlign(), kMaxI32);
  Expr rounded = ceilDiv(length.toIndex(), align) * align;
  return min(max(rounded, op.getMinLength()), width).toI32();
}

PlanTotals::PlanTotals(Emitter &e, UnpadPlanOp op, Expr lengths) {
  Expr rows = e.dim(op.getMask(), 0), width = e.dim(op.getMask(), 1);
  int64_t segments = op.getSegments();
  Expr segmentRows = rows / segments;
  auto findGreatest = [&](Value values, function_ref<Expr(Expr)> measure) {
    auto keep = [&](ArrayRef<Expr>, Expr x, ArrayRef<Expr> most) -> Exprs {
      return {max(most[0], measure(x))};
    };
    return e.reduceRows(values, e.i32(0), keep)[0];
  };
  auto keptSlots = [&](Expr length) { return getKeptSlots(op, length, width); };

  // Each segment before a row's has put one more entry before its total.
  auto accumulate = [&](Expr row, ArrayRef<Expr> totals) -> Exprs {
    Expr entry = row + row / segmentRows;
    Expr total = e.load(totals[0], entry) + keptSlots(e.load(lengths, row));
    return {e.insert(total, totals[0], entry + 1)};
  };
  Expr totals =
      e.loop(0, rows, 1, e.filled(rows + segments, e.i32(0)), accumulate)[0];

  capacity = getSegmentCapacity(e, op.getIndices(), segments, [&] {
    return e.load(findGreatest(totals, [](Expr total) { return total; }), {});
  });
  cuSeqlens = e.map(totals, e.getI32Type(), [&](ArrayRef<Expr>, Expr total) {
    return clampToCapacity(op, total, capacity);
  });
  maxSeqlen = findGreatest(lengths, keptSlots);
}

Expr tok::getFirstPosition(Value shardOffset, Expr width) {
  Emitter &e = width.getEmitter();
  return shardOffset ? e(shardOffset) * width : e.index(0);
}

SlotDecoder::Slot SlotDecoder::decode(Expr slot, Expr index) const {
  Expr position = index.toIndex() - firstPosition;
  Expr span = rows / segments * width;
  Expr inSegment = position;
  if (segments > 1)
    inSegment = position - slot / max(numSlots / segments, 1) * span;

  Expr isSpare = index == -1;
  Expr isValid = check(op, isSpare | inRange(inSegment, span), index,
                       segments > 1 ? "index {} is outside its segment"
                                    : "index {} is outside the batch");
  return {isSpare, isValid & ~isSpare, position};
}

Exprs SlotDecoder::locate(Expr position) const {
  // Positions fit in i32, where division is several times as fast.
  Exprs at = position.getEmitter().delinearize(position.toI32(),
                                               {rows.toI32(), width.toI32()});
  return {at[0].toIndex(), at[1].toIndex()};
}

Expr tok::checkFirstOwner(PadOp op, Expr owner, Expr index) {
  return check(op, owner == kNoOwner, index, "index {} is repeated");
}

Expr tok::gatherFromOwners(Emitter &e, PadOp op, Value owners) {
  Exprs sizes = e.wrap(op.getBatchShape());
  llvm::append_range(sizes, llvm::drop_begin(e.dims(op.getPacked())));
  Type type = op.getType().getElementType();
  auto body = [&](ArrayRef<Expr> at, ArrayRef<Expr>) {
    Exprs source(at.drop_front());
    source.front() = e.load(owners, at[0] * sizes[1] + at[1]).toIndex();
    return e.whenElse(
        source.front() >= 0, [&] { return e.load(op.getPacked(), source); },
        e.zero(type));
  };
  return e.generate(sizes, type, {}, body);
}
