//===- PackingBiases.cpp - Attention masks over packed slots --------------===//

#include "Dialect/Tok/Utils/Packing.h"
#include "Lowerings.h"

using namespace mlir;
using namespace mlir::tok;

/// Beyond any memory, yet small enough that the sum of two cannot overflow.
static constexpr int64_t kSaturatedSize = int64_t(1) << 61;

template <typename OpT>
static Expr buildKeyBias(Emitter &e, OpT op) {
  Value mask = op.getMask();
  SlotDecoder decoder(e, op, e.dim(mask, 0), e.dim(mask, 1));
  auto body = [&](ArrayRef<Expr> at, Expr index) {
    SlotDecoder::Slot slot = decoder.decode(at[0], index);
    auto isFiller = [&] {
      return ~isRealToken(e.load(mask, decoder.locate(slot.position)));
    };
    return select(e.whenElse(slot.isLive, isFiller, slot.isSpare),
                  e.constant(op.getFillValue()), 0);
  };
  return e.map(op.getIndices(), op.getType().getElementType(), body);
}

static Exprs lowerKeyBias(Emitter &e, KeyBiasOp op) {
  return {buildKeyBias(e, op)};
}

namespace {
/// Where the blocks of a `tok.pair_bias` lie. An *entry* indexes `cu_seqlens`,
/// and names the sequence that starts there.
class PairBlocks {
public:
  PairBlocks(Emitter &e, PairBiasOp op)
      : e(e), op(op), segments(op.getSegments()),
        rows(e.dim(op.getMask(), 0) / segments),
        slots(e.dim(op.getIndices(), 0) / segments) {
    auto scanSegment = [&](Expr segment, ArrayRef<Expr> state) -> Exprs {
      Exprs scanned = scan(segment, state[0]);
      return {scanned[0], max(state[1], scanned[1])};
    };
    Expr zeros = e.filled((rows + 1) * segments, e.i64(0));
    Exprs all = e.loop(0, segments, 1, {zeros, e.index(0)}, scanSegment);
    starts = all[0];
    capacity =
        getSegmentCapacity(e, op.getResult(), segments, [&] { return all[1]; });
  }

  Expr getResultSize() const {
    return min(capacity, kSaturatedSize / segments) * segments;
  }

  /// The bias at `position` of the result, from that of each slot as a key.
  Expr getBias(Expr position, Value keyBias, Expr fill) {
    Exprs at = e.delinearize(position, {segments, capacity});
    Expr segment = segments == 1 ? e.index(0) : at[0];
    Expr offset = segments == 1 ? position : at[1];
    Expr first = segment * (rows + 1), total = getStart(first + rows);
    total = clampToCapacity(op, total, capacity);

    auto lookUp = [&] {
      Expr entry = findBlock(offset, first, first + rows);
      Expr begin = getTotal(entry), length = getTotal(entry + 1) - begin;
      Exprs pair = e.delinearize(offset - getStart(entry),
                                 {op.getHeads(), length, length});
      auto biasOf = [&](Expr slot) {
        return e.load(keyBias, segment * slots + begin + slot);
      };
      return select(biasOf(pair[1]) == 0, biasOf(pair[2]), fill);
    };
    return e.whenElse(offset < total, lookUp, fill);
  }

private:
  Expr getTotal(Expr entry) {
    return e.load(op.getCuSeqlens(), entry).toIndex();
  }
  Expr getStart(Expr entry) { return e.load(starts, entry).toIndex(); }

  /// Fills in where a segment's blocks start; returns that and where they end.
  Exprs scan(Expr segment, Expr starts) {
    auto addBlock = [&](Expr entry, ArrayRef<Expr> state) -> Exprs {
      Expr begin = getTotal(entry), end = getTotal(entry + 1);
      Expr isValid = check(op, (0 <= begin) & (begin <= end) & (end <= slots),
                           select(begin < 0, begin, end),
                           "running total {} is out of order or of range");
      Expr length = select(isValid, end - begin, 0);
      Expr area = min(length * length, kSaturatedSize / op.getHeads());
      Expr total = min(state[1] + area * op.getHeads(), kSaturatedSize);
      return {e.insert(total.toI64(), state[0], entry + 1), total};
    };
    Expr first = segment * (rows + 1);
    return e.loop(first, first + rows, 1, {starts, e.index(0)}, addBlock);
  }

  /// The last entry in `[low, high)` whose block starts at or before `offset`.
  Expr findBlock(Expr offset, Expr low, Expr high) {
    auto isOpen = [](ArrayRef<Expr> range) { return range[0] + 1 < range[1]; };
    auto halve = [&](ArrayRef<Expr> range) -> Exprs {
      Expr middle = (range[0] + range[1]) / 2;
      Expr isBefore = getStart(middle) <= offset;
      return {select(isBefore, middle, range[0]),
              select(isBefore, range[1], middle)};
    };
    return e.loopWhile({low, high}, isOpen, halve)[0];
  }

  Emitter &e;
  PairBiasOp op;
  int64_t segments;
  /// Of one segment.
  Expr rows, slots, capacity;
  /// For each entry, where its block starts within the segment.
  Expr starts;
};
} // namespace

static Exprs lowerPairBias(Emitter &e, PairBiasOp op) {
  Expr keyBias = buildKeyBias(e, op);
  PairBlocks blocks(e, op);
  return {e.generate(blocks.getResultSize(), op.getType().getElementType(), {},
                     [&](ArrayRef<Expr> at, ArrayRef<Expr>) {
                       return blocks.getBias(at[0], keyBias,
                                             e.constant(op.getFillValue()));
                     })};
}

void tok::populatePackingBiasLowerings(RewritePatternSet &patterns) {
  addLowering<KeyBiasOp, lowerKeyBias>(patterns);
  addLowering<PairBiasOp, lowerPairBias>(patterns);
}
