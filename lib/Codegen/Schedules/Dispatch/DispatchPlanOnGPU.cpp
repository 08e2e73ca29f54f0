//===- DispatchPlanOnGPU.cpp - A dispatch plan on a GPU -------------------===//
//
// A block takes a piece, and each of its warps tallies a run of it in shared
// memory. One launch stores each piece's tallies. In a second, every block adds
// those up for itself, and places its choices. A small batch is one piece, and
// needs only the second.
//
//===----------------------------------------------------------------------===//

#include "Schedules/BlockScan.h"
#include "Schedules/Dispatch/Dispatch.h"

using namespace mlir;
using namespace mlir::tok;

/// A piece has at least so many choices, and so many tokens.
static constexpr int64_t kMinPieceChoices = 2048, kMinPieceTokens = 64;
/// Every block reads the tallies of all pieces, so larger batches get larger
/// pieces instead of more.
static constexpr int64_t kMaxPieces = 128;
static constexpr int64_t kMaxWarps = 16;
/// The tallies of all warps of a block.
static constexpr int64_t kMaxTallies = 2 * kMaxExpertsOnGPU;

namespace {
/// The code of one block.
class PieceKernel {
public:
  PieceKernel(Emitter &e, const PlanLayout &plan, const PlanBuffers &buffers,
              Kernel &block, Expr pieces)
      : e(e), plan(plan), buffers(buffers), block(block), pieces(pieces),
        segment(block.block / pieces), piece(block.block % pieces),
        warps(block.blockSize / kWarpSize),
        warp((block.thread / kWarpSize).toIndex()),
        tallies(block.allocateShared({warps, plan.experts}, e.getI32Type())) {}

  void storeTallies(Expr all) {
    tally();
    forEachExpert([&](Expr expert) {
      e.store(accumulateWarps(expert, e.i32(0)), all, {segment, piece, expert});
    });
  }

  /// `all` has the other pieces' tallies.
  void finish(Expr all) {
    Expr counts = block.allocateShared(plan.experts, e.getI32Type()),
         starts = block.allocateShared(plan.experts + 1, e.getI32Type());
    tally();
    accumulate(e, block, e.index(plan.experts), starts, [&](Expr expert) {
      Expr upToHere = accumulateWarps(expert, sumPieces(all, expert, 0, piece));
      Expr count = plan.getKept(
          expert, upToHere + sumPieces(all, expert, piece + 1, pieces));
      e.store(count, counts, expert);
      return plan.getRoom(count);
    });
    place(starts);
    writeFillers(starts, counts);
    e.when(piece == 0, [&] {
      copy(starts, plan.experts + 1, buffers.offsets);
      copy(counts, plan.experts, buffers.counts);
    });
  }

private:
  void forEachExpert(function_ref<void(Expr)> body) {
    block.forEach(plan.experts, [&](Expr expert) { body(expert.toIndex()); });
  }

  struct Choice {
    /// Where it stands among the segment's choices, as an i32.
    Expr index;
    /// Where it stands among all.
    Expr position;
    /// False for the lanes past the end of the segment.
    Expr exists;
    ChosenExpert expert;
  };

  /// Gives neighbouring choices to the lanes, through the whole of a warp's
  /// run.
  void forOwnChoices(function_ref<void(const Choice &)> body) {
    Expr count = plan.tokens * plan.choices;
    Expr length = ceilDiv(count, pieces * warps * kWarpSize) * kWarpSize;
    Expr begin = (piece * warps + warp) * length;
    e.loop(begin, min(begin + length, count), kWarpSize, [&](Expr first) {
      Expr index = first + block.lane.toIndex(), exists = index < count;
      Expr position = segment * count + min(index, count - 1);
      Expr id = select(exists, e.load(buffers.ids, position), -1);
      body({index.toI32(), position, exists, plan.decode(id)});
    });
  }

  void tally() {
    forEachExpert([&](Expr expert) {
      for (int64_t other : llvm::seq(warps))
        e.store(0, tallies, {other, expert});
    });
    block.barrier();
    forOwnChoices([&](const Choice &choice) {
      e.when(choice.expert.isLive,
             [&] { block.atomicAdd(1, tallies, {warp, choice.expert.index}); });
    });
    block.barrier();
  }

  /// Replaces each warp's tally by `total` and the earlier warps' tallies.
  /// Returns the sum with all of them.
  Expr accumulateWarps(Expr expert, Expr total) {
    for (int64_t other : llvm::seq(warps)) {
      Expr own = e.load(tallies, {other, expert});
      e.store(total, tallies, {other, expert});
      total = total + own;
    }
    return total;
  }

  Expr sumPieces(Expr all, Expr expert, Expr begin, Expr end) {
    auto add = [&](Expr other, ArrayRef<Expr> sum) -> Exprs {
      return {sum[0] + e.load(all, {segment, other, expert})};
    };
    return e.loop(begin, end, 1, e.i32(0), add)[0];
  }

  void place(Expr starts) {
    forOwnChoices([&](const Choice &choice) {
      Expr expert = choice.expert.index, isLive = choice.expert.isLive;
      // Of the lanes with one expert, the first takes the rows for all.
      Expr peers = block.findPeers(select(isLive, expert.toI32(), -1));
      Expr before = popcount(peers & block.getLowerLanes());
      auto take = [&] {
        return block.atomicAdd(popcount(peers), tallies, {warp, expert});
      };
      Expr taken = e.whenElse(isLive & (before == 0), take, e.i32(0));
      Expr row = e.load(starts, expert) + before +
                 block.shuffle(taken, countTrailingZeros(peers));

      Expr hasRow = isLive & plan.isKept(expert, row);
      Expr token =
          segment * plan.tokens + (choice.index / plan.choices).toIndex();
      e.when(hasRow,
             [&] { storeSource(plan.getSource(token), row.toIndex()); });
      e.when(choice.exists, [&] {
        e.store(select(hasRow, plan.getSlot(segment, row), -1), buffers.slots,
                choice.position);
      });
    });
  }

  void storeSource(Expr source, Expr row) {
    e.store(source, buffers.sources, segment * plan.rows + row);
  }

  /// The segment's warps take turns at the experts, and share the last rows.
  void writeFillers(Expr starts, Expr counts) {
    auto getStart = [&](Expr expert) {
      return e.load(starts, expert).toIndex();
    };
    auto write = [&](Expr row) { storeSource(e.i32(-1), row); };
    Expr own = piece * warps + warp, lane = block.lane.toIndex();
    e.loop(own, plan.experts, pieces * warps, [&](Expr expert) {
      Expr first = getStart(expert) + e.load(counts, expert).toIndex();
      e.loop(first + lane, getStart(expert + 1), kWarpSize, write);
    });
    e.loop(getStart(plan.experts) + own * kWarpSize + lane, plan.rows,
           pieces * block.blockSize, write);
  }

  /// Copies a shared list to the segment's part of a result.
  void copy(Expr list, int64_t length, Expr result) {
    block.forEach(length, [&](Expr i) {
      e.store(e.load(list, i.toIndex()), result,
              segment * length + i.toIndex());
    });
  }

  Emitter &e;
  const PlanLayout &plan;
  const PlanBuffers &buffers;
  Kernel &block;
  Expr pieces, segment, piece;
  int64_t warps;
  Expr warp;
  /// A number for each warp and expert, in shared memory.
  Expr tallies;
};
} // namespace

void tok::planOnGPU(Emitter &e, const PlanLayout &plan,
                    const PlanBuffers &buffers) {
  int64_t pieceTokens =
      std::max(kMinPieceChoices / plan.choices, kMinPieceTokens);
  Expr pieces = clamp(ceilDiv(plan.tokens, pieceTokens), 1, kMaxPieces);
  Expr all = e.allocate({plan.segments, pieces, plan.experts}, e.getI32Type());
  int64_t warps = std::min(kMaxTallies / plan.experts, kMaxWarps);
  auto launch = [&](void (PieceKernel::*phase)(Expr)) {
    Kernel::launch(e, pieces * plan.segments, warps * kWarpSize,
                   [&](Kernel &block) {
                     PieceKernel kernel(e, plan, buffers, block, pieces);
                     (kernel.*phase)(all);
                   });
  };
  e.when(pieces > 1, [&] { launch(&PieceKernel::storeTallies); });
  launch(&PieceKernel::finish);
}
