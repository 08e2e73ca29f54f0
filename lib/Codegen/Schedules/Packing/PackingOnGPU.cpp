//===- PackingOnGPU.cpp - Plans and padding on a GPU ----------------------===//
//
// A plan takes three launches. A warp for each row counts its tokens. One block
// scans the counts. Then a warp for each row writes its indices, where a ballot
// tells each lane how many tokens stand before its own.
//
//===----------------------------------------------------------------------===//

#include "GPU/Kernel.h"
#include "PassDetail.h"
#include "Schedules/Packing/Packing.h"
#include "Support/Tensors.h"

using namespace mlir;
using namespace mlir::tok;

static constexpr int64_t kBlockSize = 128;
static constexpr int64_t kWarpsPerBlock = kBlockSize / kWarpSize;
static constexpr int64_t kScanBlockSize = 256;
/// The loads that a lane has in flight while it scatters.
static constexpr int64_t kScatterUnroll = 8;

namespace {
class PlanSchedule {
public:
  PlanSchedule(Emitter &e, UnpadPlanOp op)
      : e(e), op(op), segments(op.getSegments()),
        mask(e.toBuffer(op.getMask())), rows(e.dim(op.getMask(), 0)),
        width(e.dim(op.getMask(), 1)), segmentRows(rows / segments),
        lengths(allocate(rows)), totals(allocate(rows + 1)),
        cuSeqlens(allocate(rows + segments)), maxSeqlen(allocate({})),
        fullest(allocate({})) {}

  Exprs emit() {
    Kernel::launch(e, ceilDiv(rows, kWarpsPerBlock), kBlockSize,
                   [&](Kernel &k) {
                     forOwnRow(k, [&](Expr row) { countTokens(k, row); });
                   });
    Kernel::launch(e, 1, kScanBlockSize, [&](Kernel &block) {
      scanRows(block);
      block.barrier();
      splitIntoSegments(block);
    });

    Expr capacity = getSegmentCapacity(e, op.getIndices(), segments,
                                       [&] { return e.load(fullest, {}); });
    Expr slots = capacity * segments, indices = allocate(slots);
    Expr blocks = max(ceilDiv(rows, kWarpsPerBlock),
                      ceilDiv(slots, kBlockSize * kScatterUnroll));
    Kernel::launch(e, blocks, kBlockSize, [&](Kernel &k) {
      forOwnRow(k, [&](Expr row) { scatter(k, row, indices, capacity); });
      e.loop(k.globalThread, slots, max(blocks, 1) * kBlockSize,
             [&](Expr slot) {
               Exprs at = e.delinearize(slot, {segments, capacity});
               Expr used = getTotal(at[0], (at[0] + 1) * segmentRows);
               e.when(at[1] >= used, [&] { e.store(-1, indices, slot); });
             });
    });
    return {e.toTensor(indices), e.toTensor(cuSeqlens), e.toTensor(lengths),
            e.toTensor(maxSeqlen)};
  }

private:
  Expr allocate(ArrayRef<Expr> sizes) {
    return e.allocate(sizes, e.getI32Type());
  }

  void forOwnRow(Kernel &warp, function_ref<void(Expr)> body) {
    Expr row = warp.globalThread / kWarpSize;
    e.when(row < rows, [&] { body(row); });
  }

  /// The slots of `segment` that lie before `row`.
  Expr getTotal(Expr segment, Expr row) {
    return e.load(cuSeqlens, row + segment).toIndex();
  }

  void countTokens(Kernel &warp, Expr row) {
    Value view = viewMaskAsStored(e, mask);
    int64_t lanes = kAccessBytes / getStorageBytes(getElementTypeOrSelf(view));
    auto addVector = [&](Expr column, ArrayRef<Expr> sum) -> Exprs {
      Value isReal =
          isRealToken(e.loadVector(view, {row, column}, lanes, true)).toI32();
      return {sum[0] +
              e.emit<vector::ReductionOp>(vector::CombiningKind::ADD, isReal)};
    };
    auto addElement = [&](Expr column, ArrayRef<Expr> sum) -> Exprs {
      return {sum[0] + isRealToken(e.load(view, {row, column})).toI32()};
    };
    Expr lane = warp.lane.toIndex(),
         tail = select(width % lanes == 0, width, 0);
    Exprs sum =
        e.loop(lane * lanes, tail, kWarpSize * lanes, e.i32(0), addVector);
    sum = e.loop(tail + lane, width, kWarpSize, sum, addElement);
    Expr length = warp.warpSum(sum[0]);
    e.when(warp.lane == 0, [&] { e.store(length, lengths, row); });
  }

  /// Leaves the running totals of the whole batch in `totals`.
  void scanRows(Kernel &block) {
    auto scanChunk = [&](Expr start, ArrayRef<Expr> state) -> Exprs {
      Expr row = start + block.thread.toIndex();
      auto getKept = [&] {
        return getKeptSlots(op, e.load(lengths, row), width);
      };
      Expr kept = e.whenElse(row < rows, getKept, e.i32(0));
      Expr inWarp = block.warpPrefixSum(kept);
      Expr sums = exchangeAmongWarps(block, inWarp);
      Expr isEarlier = block.lane < block.thread / kWarpSize;
      Expr total =
          state[0] + block.warpSum(select(isEarlier, sums, 0)) + inWarp;
      e.when(row < rows, [&] { e.store(total, totals, row + 1); });
      return {state[0] + block.warpSum(sums), max(state[1], kept)};
    };
    Exprs state =
        e.loop(0, rows, kScanBlockSize, {e.i32(0), e.i32(0)}, scanChunk);
    storeGreatest(block, state[1], maxSeqlen);
    e.when(block.thread == 0, [&] { e.store(0, totals, {0}); });
  }

  void splitIntoSegments(Kernel &block) {
    auto type = cast<ShapedType>(op.getIndices().getType());
    auto writeEntry = [&](Expr entry, ArrayRef<Expr> most) -> Exprs {
      Exprs at = e.delinearize(entry, {segments, segmentRows + 1});
      Expr firstRow = at[0] * segmentRows;
      Expr total = e.load(totals, firstRow + at[1]) - e.load(totals, firstRow);
      if (type.hasStaticShape())
        total = clampToCapacity(op, total, type.getNumElements() / segments);
      e.store(total, cuSeqlens, entry);
      return {max(most[0], total)};
    };
    Expr most = e.loop(block.thread.toIndex(), rows + segments, kScanBlockSize,
                       e.i32(0), writeEntry)[0];
    if (!type.hasStaticShape())
      storeGreatest(block, most, fullest);
  }

  /// Gives lane i the `value` of the last lane of warp i, or zero.
  Expr exchangeAmongWarps(Kernel &block, Expr value) {
    int64_t warps = block.blockSize / kWarpSize;
    Expr shared = block.allocateShared(warps, e.getI32Type());
    e.when(block.lane == kWarpSize - 1, [&] {
      e.store(value, shared, (block.thread / kWarpSize).toIndex());
    });
    block.barrier();
    Expr result = e.load(shared, (block.lane % warps).toIndex());
    block.barrier();
    return select(block.lane < warps, result, 0);
  }

  void storeGreatest(Kernel &block, Expr value, Expr buffer) {
    Expr greatest =
        block.warpMax(exchangeAmongWarps(block, block.warpMax(value)));
    e.when(block.thread == 0, [&] { e.store(greatest, buffer, {}); });
  }

  void scatter(Kernel &warp, Expr row, Expr indices, Expr capacity) {
    Expr segment = row / max(segmentRows, 1), length = e.load(lengths, row);
    Expr fillers = getKeptSlots(op, length, width) - length;
    Expr begin = getTotal(segment, row),
         room = getTotal(segment, row + 1) - begin;
    Expr first = getFirstPosition(op.getShardOffset(), width) + row * width;

    auto scatterChunk = [&](Expr start, ArrayRef<Expr> state) -> Exprs {
      Exprs columns, elements;
      for (int64_t i : llvm::seq(kScatterUnroll)) {
        columns.push_back(start + i * kWarpSize + warp.lane.toIndex());
        elements.push_back(e.load(mask, {row, min(columns.back(), width - 1)}));
      }
      Expr tokensSoFar = state[0];
      for (auto [column, element] : llvm::zip_equal(columns, elements)) {
        Expr exists = column < width, isReal = exists & isRealToken(element);
        Expr real = warp.ballot(isReal);
        Expr tokens = tokensSoFar + popcount(real & warp.getLowerLanes());
        Expr pads = column.toI32() - tokens;
        Expr slot = (tokens + min(pads, fillers)).toIndex();
        Expr position = (first + column).toI32();
        e.when(exists & (isReal | (pads < fillers)) & (slot < room), [&] {
          e.store(position, indices, segment * capacity + begin + slot);
        });
        tokensSoFar = tokensSoFar + popcount(real);
      }
      return {tokensSoFar};
    };
    e.loop(0, width, kScatterUnroll * kWarpSize, e.i32(0), scatterChunk);
  }

  Emitter &e;
  UnpadPlanOp op;
  int64_t segments;
  Expr mask, rows, width, segmentRows;
  Expr lengths, totals, cuSeqlens, maxSeqlen;
  /// The slots that the fullest segment keeps.
  Expr fullest;
};
} // namespace

Exprs tok::scheduleOnGPU(Emitter &e, UnpadPlanOp op) {
  return PlanSchedule(e, op).emit();
}

/// A thread for each slot claims its position with an atomic exchange. Whoever
/// finds it taken marks it as repeated, and so does the last to get there.
Exprs tok::scheduleOnGPU(Emitter &e, PadOp op) {
  Exprs batch = e.wrap(op.getBatchShape());
  SlotDecoder decoder(e, op, batch[0], batch[1]);
  Expr indices = e.toBuffer(op.getIndices()), slots = e.dim(op.getIndices(), 0);
  Expr owners = e.allocate(e.product(batch), e.getI32Type());
  linalg::FillOp::create(e, Value(e.i32(kNoOwner)), Value(owners));

  Kernel::launch(e, ceilDiv(slots, kBlockSize), kBlockSize, [&](Kernel &k) {
    e.when(k.globalThread < slots, [&] {
      Expr index = e.load(indices, k.globalThread);
      SlotDecoder::Slot slot = decoder.decode(k.globalThread, index);
      e.when(slot.isLive, [&] {
        Expr owner =
            k.atomicExchange(k.globalThread.toI32(), owners, slot.position);
        e.when(~checkFirstOwner(op, owner, index), [&] {
          k.atomicExchange(kRepeatedOwner, owners, slot.position);
        });
      });
    });
  });
  return {gatherFromOwners(e, op, e.toTensor(owners))};
}
