//===- PlanOnGPU.cpp - Plans on a GPU -------------------------------------===//
//
// A plan has three phases. A warp for each *piece* of a row counts its tokens.
// One block scans the counts. Then a warp for each piece writes its indices,
// where a ballot tells each lane how many tokens stand before its own. Each
// phase is a launch, unless the batch is small enough for one block.
//
//===----------------------------------------------------------------------===//

#include "GPU/Kernel.h"
#include "PassDetail.h"
#include "Schedules/BlockScan.h"
#include "Schedules/Packing/Packing.h"
#include "Support/Tensors.h"

using namespace mlir;
using namespace mlir::tok;

static constexpr int64_t kPlanBlockSize = 128;
/// The loads that a lane has in flight while it scatters.
static constexpr int64_t kScatterUnroll = 8;
static constexpr int64_t kStepColumns = kScatterUnroll * kWarpSize;
/// Longer rows are cut into pieces, unless there are enough to fill the chip.
static constexpr int64_t kPieceColumns = 1024;
/// The positions, and the slots, that one block plans by itself.
static constexpr int64_t kMaxSmallBatch = 16384;

static Expr countPiecesPerRow(Expr rows, Expr width) {
  Expr wanted = max(ceilDiv(width, kPieceColumns), 1);
  if (wanted.getConstant() == 1)
    return wanted;
  return min(wanted,
             ceilDiv(kBusyBlocks * kPlanBlockSize / kWarpSize, max(rows, 1)));
}

namespace {
class PlanKernels {
public:
  PlanKernels(Scheduler &e, UnpadPlanOp op)
      : e(e), op(op), segments(op.getSegments()),
        mask(e.toBuffer(op.getMask())), rows(e.dim(op.getMask(), 0)),
        width(e.dim(op.getMask(), 1)), segmentRows(rows / segments),
        piecesPerRow(countPiecesPerRow(rows, width)),
        pieces(rows * piecesPerRow),
        pieceWidth(ceilDiv(width, piecesPerRow * kStepColumns) * kStepColumns),
        lengths(allocate(rows)), counts(isCut() ? allocate(pieces) : lengths),
        tokensBefore(allocate(pieces + 1)), totals(allocate(rows + 1)),
        cuSeqlens(allocate(rows + segments)), maxSeqlen(allocate({})),
        fullest(allocate({})) {}

  Exprs emit() {
    // A dynamic capacity comes from the scan, by way of the host.
    bool knowsCapacity = op.getIndices().getType().hasStaticShape();
    Expr isSmall =
        rows * max(pieceWidth * piecesPerRow, kStepColumns) <= kMaxSmallBatch;
    if (knowsCapacity) {
      allocateIndices();
      isSmall = isSmall & (slots <= 2 * kMaxSmallBatch);
    }
    e.choose(
        isSmall, [&] { launchOneBlock(knowsCapacity); },
        [&] {
          launchEachPiece(pieces * kWarpSize, &PlanKernels::count);
          Kernel::launch(e, 1, getBlockSizeFor(pieces),
                         [&](Kernel &block) { scan(block); });
          if (knowsCapacity)
            launchEachPiece(countWriters(), &PlanKernels::write);
        });
    if (!knowsCapacity) {
      allocateIndices();
      launchEachPiece(countWriters(), &PlanKernels::write);
    }
    return {e.toTensor(indices), e.toTensor(cuSeqlens), e.toTensor(lengths),
            e.toTensor(maxSeqlen)};
  }

private:
  Expr allocate(ArrayRef<Expr> sizes) {
    return e.allocate(sizes, e.getI32Type());
  }

  void allocateIndices() {
    capacity = getSegmentCapacity(e, op.getIndices(), segments,
                                  [&] { return e.load(fullest, {}); });
    slots = capacity * segments;
    indices = allocate(slots);
  }

  bool isCut() const { return piecesPerRow.getConstant() != 1; }
  Expr countWriters() const {
    return max(pieces * kWarpSize, ceilDiv(slots, kScatterUnroll));
  }

  /// It takes the number of threads in the grid.
  using Phase = void (PlanKernels::*)(Kernel &, Expr);

  void launchEachPiece(Expr threads, Phase phase) {
    Expr blocks = ceilDiv(threads, kPlanBlockSize);
    Kernel::launch(e, blocks, kPlanBlockSize, [&](Kernel &k) {
      (this->*phase)(k, max(blocks, 1) * kPlanBlockSize);
    });
  }

  void launchOneBlock(bool writes) {
    int64_t threads =
        getBlockSizeFor(writes ? countWriters() : pieces * kWarpSize);
    Kernel::launch(e, 1, threads, [&](Kernel &block) {
      count(block, e.index(threads));
      block.barrier();
      scan(block);
      if (!writes)
        return;
      block.barrier();
      write(block, e.index(threads));
    });
  }

  struct Piece {
    Expr index, row, begin, end;
  };

  void forOwnPieces(Kernel &warp, Expr threads,
                    function_ref<void(const Piece &)> body) {
    e.loop(warp.globalThread / kWarpSize, pieces, threads / kWarpSize,
           [&](Expr piece) {
             Exprs at = e.delinearize(piece, {rows, piecesPerRow});
             body({piece, at[0], at[1] * pieceWidth,
                   min((at[1] + 1) * pieceWidth, width)});
           });
  }

  /// The slots of `segment` that lie before `row`.
  Expr getTotal(Expr segment, Expr row) {
    return e.load(cuSeqlens, row + segment).toIndex();
  }

  /// The real tokens of `row` that lie before `piece`.
  Expr getTokensBefore(Expr row, Expr piece) {
    return e.load(tokensBefore, piece) -
           e.load(tokensBefore, row * piecesPerRow);
  }

  void count(Kernel &warp, Expr threads) {
    Value view = viewMaskAsStored(e, mask);
    int64_t lanes = kAccessBytes / getStorageBytes(getElementTypeOrSelf(view));
    forOwnPieces(warp, threads, [&](const Piece &piece) {
      auto addVector = [&](Expr column, ArrayRef<Expr> sum) -> Exprs {
        Value isReal =
            isRealToken(e.loadVector(view, {piece.row, column}, lanes, true))
                .toI32();
        return {sum[0] + e.emit<vector::ReductionOp>(vector::CombiningKind::ADD,
                                                     isReal)};
      };
      auto addElement = [&](Expr column, ArrayRef<Expr> sum) -> Exprs {
        return {sum[0] +
                isRealToken(e.load(view, {piece.row, column})).toI32()};
      };
      Expr lane = warp.lane.toIndex(),
           tail = select(width % lanes == 0, piece.end, piece.begin);
      Exprs sum = e.loop(piece.begin + lane * lanes, tail, kWarpSize * lanes,
                         e.i32(0), addVector);
      sum = e.loop(tail + lane, piece.end, kWarpSize, sum, addElement);
      Expr tokens = warp.warpSum(sum[0]);
      e.when(warp.lane == 0, [&] { e.store(tokens, counts, piece.index); });
    });
  }

  void scan(Kernel &block) {
    if (isCut())
      accumulate(e, block, pieces, tokensBefore,
                 [&](Expr piece) { return e.load(counts, piece); });
    Expr longest = accumulate(e, block, rows, totals, [&](Expr row) {
      if (isCut())
        e.store(getTokensBefore(row, (row + 1) * piecesPerRow), lengths, row);
      return getKeptSlots(op, e.load(lengths, row), width);
    });
    storeGreatest(block, longest, maxSeqlen);
    splitIntoSegments(block);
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
    Expr most = e.loop(block.thread.toIndex(), rows + segments, block.blockSize,
                       e.i32(0), writeEntry)[0];
    if (!type.hasStaticShape())
      storeGreatest(block, most, fullest);
  }

  void storeGreatest(Kernel &block, Expr value, Expr buffer) {
    Expr greatest =
        block.warpMax(exchangeAmongWarps(e, block, block.warpMax(value)));
    e.when(block.thread == 0, [&] { e.store(greatest, buffer, {}); });
  }

  void write(Kernel &warp, Expr threads) {
    forOwnPieces(warp, threads,
                 [&](const Piece &piece) { scatter(warp, piece); });
    e.loop(warp.globalThread, slots, threads, [&](Expr slot) {
      Exprs at = e.delinearize(slot, {segments, capacity});
      Expr used = getTotal(at[0], (at[0] + 1) * segmentRows);
      e.when(at[1] >= used, [&] { e.store(-1, indices, slot); });
    });
  }

  void scatter(Kernel &warp, const Piece &piece) {
    Expr row = piece.row;
    Expr segment = row / max(segmentRows, 1), length = e.load(lengths, row);
    Expr fillers = getKeptSlots(op, length, width) - length;
    Expr begin = getTotal(segment, row),
         room = getTotal(segment, row + 1) - begin;
    Expr first = getFirstPosition(op.getShardOffset(), width) + row * width;

    auto scatterStep = [&](Expr start, ArrayRef<Expr> state) -> Exprs {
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
    e.loop(piece.begin, piece.end, kStepColumns,
           isCut() ? getTokensBefore(row, piece.index) : e.i32(0), scatterStep);
  }

  Scheduler &e;
  UnpadPlanOp op;
  int64_t segments;
  Expr mask, rows, width, segmentRows, piecesPerRow, pieces, pieceWidth;
  /// The real tokens of each row and of each piece, and the latter's running
  /// totals.
  Expr lengths, counts, tokensBefore;
  /// The running totals of the kept slots, over the whole batch.
  Expr totals;
  Expr cuSeqlens, maxSeqlen;
  /// The slots that the fullest segment keeps.
  Expr fullest;
  Expr capacity, slots, indices;
};
} // namespace

Exprs tok::scheduleOnGPU(Scheduler &e, UnpadPlanOp op) {
  return PlanKernels(e, op).emit();
}
