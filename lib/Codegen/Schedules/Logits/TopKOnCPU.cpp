//===- TopKOnCPU.cpp - Top-k on a CPU -------------------------------------===//
//
// A task takes whole rows, and plays a tournament in each. One pass at the
// speed of memory finds the best key of each *leaf*, a run of neighbouring
// columns. Then each of k rounds takes the winner from the best leaf, and scans
// just that leaf again. No branch depends on the data, so sorted and equal rows
// cost what random ones do.
//
//===----------------------------------------------------------------------===//

#include "CPU/Tasks.h"
#include "PassDetail.h"
#include "Schedules/Logits/Logits.h"
#include "Support/Tensors.h"

using namespace mlir;
using namespace mlir::tok;

/// Balances the scan of the leaves against that of one leaf, for a vocabulary.
static constexpr int64_t kMaxLeaves = 512;
/// About what one core can load in the time of a round.
static constexpr int64_t kPrefetchBytesPerRound = 2048;
static constexpr int32_t kNoColumn = std::numeric_limits<int32_t>::max();

namespace {
/// One row with at least `width` columns. Columns and leaves are i32.
class Tournament {
public:
  Tournament(Emitter &e, const TopKRows &rows, Expr row, int64_t width)
      : e(e), rows(rows), row(row), width(width),
        bytes(getStorageBytes(rows.getElementType())),
        count(rows.getWindow().realCount.toI32()),
        leafKeys(allocateScratch(e, kMaxLeaves, e.getI32Type())) {
    leafSize = max(ceilDiv(count, kMaxLeaves * width), 1) * width;
    // The last leaf takes what is left over, so none is shorter than a vector.
    numLeaves = max(count / leafSize, min(count, 1));
  }

  /// Calls `output` with each of the `k` best candidates, best first.
  void play(int64_t k, function_ref<void(Expr rank, Expr candidate)> output) {
    e.loop(0, ceilDiv(numLeaves, width) * width, 1, [&](Expr leaf) {
      auto findBest = [&] {
        return reduceLeaf(leaf, kExcludedKey, [&](Expr keys, Expr columns) {
          Expr first = e.extract(columns, 0).toIndex();
          rows.prefetch(row, first + kLookAheadBytes / bytes);
          return keys;
        });
      };
      e.store(e.whenElse(leaf < numLeaves, findBest, e.i32(kExcludedKey)),
              leafKeys, leaf.toIndex());
    });

    auto round = [&](Expr rank, ArrayRef<Expr> previous) -> Exprs {
      Expr best =
          reduceLeaves(kExcludedKey, [](Expr keys, Expr) { return keys; });
      auto take = [&] { return takeWinner(best, previous[0], k > 1); };
      Expr winner = e.whenElse(best != kExcludedKey, take, e.i64(kNoCandidate));
      output(rank, winner);
      prefetchNextRow(rank);
      return {winner};
    };
    e.loop(0, k, 1, e.i64(kCandidateCeiling), round);
  }

private:
  using Measure = function_ref<Expr(Expr keys, Expr positions)>;

  /// Keeps the memory busy while a round computes.
  void prefetchNextRow(Expr round) {
    int64_t columns = kPrefetchBytesPerRound / bytes;
    e.loop(round * columns, min((round + 1) * columns, count.toIndex()),
           kCacheLineBytes / bytes,
           [&](Expr column) { rows.prefetch(row + 1, column); });
  }

  /// Takes the best candidate below `previous`, whose key is `best`.
  Expr takeWinner(Expr best, Expr previous, bool hasMoreRounds) {
    // The greatest negated position is the first.
    Expr leaf = -reduceLeaves(-kNoColumn, [&](Expr keys, Expr leaves) {
      return select(keys == best, -leaves, -kNoColumn);
    });
    Expr isTie =
        (previous != kCandidateCeiling) & (getCandidateKey(previous) == best);
    Expr taken = select(isTie, getCandidatePosition(previous), -1);
    Expr column = -reduceLeaf(leaf, -kNoColumn, [&](Expr keys, Expr columns) {
      return select((keys == best) & (columns > taken), -columns, -kNoColumn);
    });
    if (hasMoreRounds) {
      Expr next = reduceLeaf(leaf, kExcludedKey, [&](Expr keys, Expr columns) {
        Expr remains = (keys < best) | ((keys == best) & (columns > column));
        return select(remains, keys, kExcludedKey);
      });
      e.store(next, leafKeys, leaf.toIndex());
    }
    return makeCandidate(best, column);
  }

  /// The greatest of what `load` gives for the vectors from `begin` to `end`.
  Expr findGreatest(Expr begin, Expr end, int32_t lowest,
                    function_ref<Expr(Expr first)> load) {
    Expr initial = Expr(lowest).as(e, VectorType::get(width, e.getI32Type()));
    auto keep = [&](Expr first, ArrayRef<Expr> greatest) -> Exprs {
      return {max(greatest[0], load(first))};
    };
    Value lanes = e.loop(begin, end, width, initial, keep)[0];
    return e.emit<vector::ReductionOp>(vector::CombiningKind::MAXSI, lanes);
  }

  Expr reduceLeaf(Expr leaf, int32_t lowest, Measure measure) {
    Expr begin = leaf * leafSize;
    Expr end = select(leaf + 1 == numLeaves, count, begin + leafSize);
    return findGreatest(begin.toIndex(), end.toIndex(), lowest, [&](Expr at) {
      // The last vector overlaps the one before, which a maximum does not mind.
      Expr first = min(at, (end - width).toIndex()).toI32();
      return measure(rows.loadKeys(row, first, width), getPositions(first));
    });
  }

  Expr reduceLeaves(int32_t lowest, Measure measure) {
    return findGreatest(0, numLeaves, lowest, [&](Expr first) {
      return measure(e.loadVector(leafKeys, first.toIndex(), width),
                     getPositions(first));
    });
  }

  Expr getPositions(Expr first) {
    return e.lanes(width, e.getI32Type()) + first;
  }

  Emitter &e;
  const TopKRows &rows;
  Expr row;
  int64_t width, bytes;
  Expr count, leafKeys, leafSize, numLeaves;
};
} // namespace

Exprs tok::scheduleOnCPU(Emitter &e, TopKOp op, int64_t width) {
  TopKRows rows(e, op);
  SelectionResults results(e, op, op.getInput(), op.getK());
  Expr count = rows.getWindow().realCount;

  auto emitRows = [&](Expr begin, Expr end, int64_t lanes) {
    e.loop(begin, end, 1, [&](Expr row) {
      Tournament(e, rows, row, lanes)
          .play(op.getK(), [&](Expr rank, Expr best) {
            results.store(row, rank, getTopKValue(op, best),
                          getTopKIndex(rows.getWindow(), best));
          });
    });
  };
  emitTasks(e, results.getNumRows(), count + op.getK() * kMaxLeaves,
            [&](Expr begin, Expr end) {
              e.when(count >= width, [&] { emitRows(begin, end, width); });
              e.when(count < width, [&] { emitRows(begin, end, 1); });
            });
  return results.toTensors();
}
