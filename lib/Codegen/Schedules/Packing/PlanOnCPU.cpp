//===- PlanOnCPU.cpp - The plan of a packed batch on a CPU ----------------===//
//
// The threads count each row's tokens, one thread adds up the rows, and the
// threads then write each row's positions. They read a row in chunks, as a word
// with a bit for each position. Most chunks keep all of their positions, which
// is one vector store, or none. The others are written bit by bit.
//
//===----------------------------------------------------------------------===//

#include "CPU/Tasks.h"
#include "PassDetail.h"
#include "Schedules/Packing/Packing.h"

using namespace mlir;
using namespace mlir::tok;

/// The positions in a chunk, which are the bits of an i32.
static constexpr int64_t kChunkWidth = 32;

namespace {
class PlanTasks {
public:
  PlanTasks(Emitter &e, UnpadPlanOp op)
      : e(e), op(op), segments(op.getSegments()),
        mask(e.toBuffer(op.getMask())), rows(e.dim(op.getMask(), 0)),
        width(e.dim(op.getMask(), 1)), segmentRows(rows / segments) {}

  Exprs emit() {
    lengths = e.allocate(rows, e.getI32Type());
    forEachRow([&](Expr row) { e.store(countTokens(row), lengths, row); });

    Expr lengthsTensor = e.toTensor(lengths);
    PlanTotals totals(e, op, lengthsTensor);
    capacity = totals.capacity;
    cuSeqlens = e.toBuffer(totals.cuSeqlens);
    indices = e.allocate(capacity * segments, e.getI32Type());
    forEachRow([&](Expr row) { writePositions(row); });
    emitTasks(e, capacity, segments, [&](Expr begin, Expr end) {
      e.loop(0, segments, 1,
             [&](Expr segment) { writeSpares(segment, begin, end); });
    });
    return {e.toTensor(indices), totals.cuSeqlens, lengthsTensor,
            totals.maxSeqlen};
  }

private:
  void forEachRow(function_ref<void(Expr)> body) {
    emitTasks(e, rows, width,
              [&](Expr begin, Expr end) { e.loop(begin, end, 1, body); });
  }

  /// A bit for each position of the whole chunk at `first`, set if it is real.
  Expr loadChunk(Expr row, Expr first) {
    Expr elements =
        e.loadVector(viewMaskAsStored(e, mask), {row, first}, kChunkWidth);
    Expr word = e.emit<vector::BitCastOp>(VectorType::get(1, e.getI32Type()),
                                          Value(isRealToken(elements)));
    return e.extract(word, 0);
  }

  /// The same for the end of the row, which is shorter than a chunk.
  Expr loadRest(Expr row, Expr first) {
    auto add = [&](Expr column, ArrayRef<Expr> word) -> Exprs {
      Expr bit = isRealToken(e.load(mask, {row, column})).toI32();
      return {word[0] | (bit << (column - first).toI32())};
    };
    return e.loop(first, width, 1, e.i32(0), add)[0];
  }

  /// Folds the chunks of `row` into a state.
  Exprs sweep(Expr row, ArrayRef<Expr> initial,
              function_ref<Exprs(Expr first, Expr real, ArrayRef<Expr>)> step) {
    Expr rest = width - width % kChunkWidth;
    Exprs state = e.loop(0, rest, kChunkWidth, initial,
                         [&](Expr first, ArrayRef<Expr> state) {
                           return step(first, loadChunk(row, first), state);
                         });
    if ((width - rest).getConstant() == 0)
      return state;
    return step(rest, loadRest(row, rest), state);
  }

  Expr countTokens(Expr row) {
    auto add = [&](Expr, Expr real, ArrayRef<Expr> count) -> Exprs {
      return {count[0] + popcount(real)};
    };
    return sweep(row, e.i32(0), add)[0];
  }

  /// Sets the lowest clear bits of `kept` while there are fillers. Returns the
  /// word and the fillers that are left.
  Exprs addFillers(Expr kept, Expr fillers) {
    return e.loopWhile(
        {kept, fillers},
        [](ArrayRef<Expr> state) { return (state[1] > 0) & (state[0] != -1); },
        [](ArrayRef<Expr> state) -> Exprs {
          return {state[0] | (state[0] + 1), state[1] - 1};
        });
  }

  /// Writes the `kept` positions of the chunk at `position` to the slots from
  /// `slot`, while those stay below `end`.
  void writeChunk(Expr kept, Expr position, Expr slot, Expr end) {
    Expr isWhole = (kept == -1) & (slot + kChunkWidth <= end);
    e.when(isWhole, [&] {
      e.storeVector(e.lanes(kChunkWidth, e.getI32Type()) + position, indices,
                    slot);
    });
    e.when(~isWhole, [&] {
      Expr stop = min(slot + popcount(kept).toIndex(), end);
      e.loop(slot, stop, 1, kept, [&](Expr at, ArrayRef<Expr> left) -> Exprs {
        e.store(position + countTrailingZeros(left[0]), indices, at);
        return {left[0] & (left[0] - 1)};
      });
    });
  }

  /// The slots that the rows of `segment` before `row` take.
  Expr getTotal(Expr segment, Expr row) {
    return e.load(cuSeqlens, row + segment).toIndex();
  }

  void writePositions(Expr row) {
    Expr segment = row / max(segmentRows, 1), length = e.load(lengths, row);
    Expr begin = segment * capacity + getTotal(segment, row);
    Expr end = segment * capacity + getTotal(segment, row + 1);
    Expr start = getFirstPosition(op.getShardOffset(), width) + row * width;
    auto write = [&](Expr first, Expr real, ArrayRef<Expr> state) -> Exprs {
      Expr slot = state[0];
      Exprs filled = addFillers(real, state[1]);
      writeChunk(filled[0], (start + first).toI32(), slot, end);
      return {slot + popcount(filled[0]).toIndex(), filled[1]};
    };
    sweep(row, {begin, getKeptSlots(op, length, width) - length}, write);
  }

  /// Writes -1 to the segment's spare slots between `begin` and `end`.
  void writeSpares(Expr segment, Expr begin, Expr end) {
    begin = clamp(getTotal(segment, (segment + 1) * segmentRows), begin, end);
    Expr base = segment * capacity, rest = end - (end - begin) % kChunkWidth;
    Expr spares = Expr(-1).as(e, VectorType::get(kChunkWidth, e.getI32Type()));
    e.loop(begin, rest, kChunkWidth,
           [&](Expr slot) { e.storeVector(spares, indices, base + slot); });
    e.loop(rest, end, 1, [&](Expr slot) { e.store(-1, indices, base + slot); });
  }

  Emitter &e;
  UnpadPlanOp op;
  int64_t segments;
  Expr mask, rows, width, segmentRows, capacity;
  /// Buffers of the op's results.
  Expr lengths, cuSeqlens, indices;
};
} // namespace

Exprs tok::scheduleOnCPU(Emitter &e, UnpadPlanOp op) {
  return PlanTasks(e, op).emit();
}
