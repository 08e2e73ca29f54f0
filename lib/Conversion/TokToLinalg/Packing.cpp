//===- Packing.cpp - Plans as loops, pad and unpad as gathers -------------===//

#include "Dialect/Tok/Utils/Packing.h"
#include "Lowerings.h"

using namespace mlir;
using namespace mlir::tok;

//===----------------------------------------------------------------------===//
// UnpadPlanOp
//===----------------------------------------------------------------------===//

/// Writes the kept positions of `row` to the slots from `begin`, while they
/// stay below `end`.
static Expr planRow(Emitter &e, UnpadPlanOp op, Expr row, Expr fillers,
                    Expr begin, Expr end, Expr indices) {
  Expr width = e.dim(op.getMask(), 1);
  Expr first = getFirstPosition(op.getShardOffset(), width) + row * width;
  auto visit = [&](Expr column, ArrayRef<Expr> state) -> Exprs {
    Expr slot = state[1], fillersLeft = state[2];
    Expr isReal = isRealToken(e.load(op.getMask(), {row, column}));
    auto keep = [&]() -> Exprs {
      return {e.insert((first + column).toI32(), state[0], slot), slot + 1,
              select(isReal, fillersLeft, fillersLeft - 1)};
    };
    return e.whenElse((isReal | (fillersLeft > 0)) & (slot < end), keep, state);
  };
  return e.loop(0, width, 1, {indices, begin, fillers}, visit)[0];
}

static Exprs lowerUnpadPlan(Emitter &e, UnpadPlanOp op) {
  Expr rows = e.dim(op.getMask(), 0), width = e.dim(op.getMask(), 1);
  int64_t segments = op.getSegments();
  Expr segmentRows = rows / segments;
  auto count = [&](ArrayRef<Expr>, Expr token, ArrayRef<Expr> sum) -> Exprs {
    return {sum[0] + isRealToken(token).toI32()};
  };
  Expr lengths = e.reduceRows(op.getMask(), e.i32(0), count)[0];
  PlanTotals totals(e, op, lengths);

  auto scatter = [&](Expr row, ArrayRef<Expr> indices) -> Exprs {
    Expr segment = row / segmentRows, length = e.load(lengths, row);
    auto slotAt = [&](Expr entry) {
      return segment * totals.capacity +
             e.load(totals.cuSeqlens, entry).toIndex();
    };
    return {planRow(e, op, row, getKeptSlots(op, length, width) - length,
                    slotAt(row + segment), slotAt(row + segment + 1),
                    indices[0])};
  };
  Expr spares = e.filled(totals.capacity * segments, e.i32(-1));
  Expr indices = e.loop(0, rows, 1, spares, scatter)[0];
  return {indices, totals.cuSeqlens, lengths, totals.maxSeqlen};
}

//===----------------------------------------------------------------------===//
// UnpadOp
//===----------------------------------------------------------------------===//

static Exprs lowerUnpad(Emitter &e, UnpadOp op) {
  Exprs sizes = e.dims(op.getInput());
  SlotDecoder decoder(e, op, sizes[0], sizes[1]);
  Type type = op.getType().getElementType();
  auto body = [&](ArrayRef<Expr> at, ArrayRef<Expr> index) {
    SlotDecoder::Slot slot = decoder.decode(at.front(), index[0]);
    Exprs source = decoder.locate(slot.position);
    llvm::append_range(source, at.drop_front());
    return e.whenElse(
        slot.isLive, [&] { return e.load(op.getInput(), source); },
        select(slot.isSpare, e.constant(op.getFillValue()), e.zero(type)));
  };
  sizes[1] = e.dim(op.getIndices(), 0);
  return {
      e.generate(ArrayRef(sizes).drop_front(), type, op.getIndices(), body)};
}

//===----------------------------------------------------------------------===//
// PadOp
//===----------------------------------------------------------------------===//

static Exprs lowerPad(Emitter &e, PadOp op) {
  Exprs batch = e.wrap(op.getBatchShape());
  SlotDecoder decoder(e, op, batch[0], batch[1]);
  auto claim = [&](Expr n, ArrayRef<Expr> owners) -> Exprs {
    Expr index = e.load(op.getIndices(), n);
    SlotDecoder::Slot slot = decoder.decode(n, index);
    auto record = [&] {
      Expr isFirst =
          checkFirstOwner(op, e.load(owners[0], slot.position), index);
      return e.insert(select(isFirst, n.toI32(), kRepeatedOwner), owners[0],
                      slot.position);
    };
    return {e.whenElse(slot.isLive, record, owners[0])};
  };
  Expr unowned = e.filled(e.product(batch), e.i32(kNoOwner));
  Expr owners = e.loop(0, e.dim(op.getIndices(), 0), 1, unowned, claim)[0];
  return {gatherFromOwners(e, op, owners)};
}

void tok::populatePackingLowerings(RewritePatternSet &patterns) {
  addLowering<UnpadPlanOp, lowerUnpadPlan>(patterns);
  addLowering<UnpadOp, lowerUnpad>(patterns);
  addLowering<PadOp, lowerPad>(patterns);
  populatePackingBiasLowerings(patterns);
}
