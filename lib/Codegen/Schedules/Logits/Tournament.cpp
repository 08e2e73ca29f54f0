//===- Tournament.cpp - A top-k with a small k, on a CPU ------------------===//
//
// A task takes whole rows, and plays a tournament in each. One pass at the
// speed of memory finds the best key of each *leaf*, a run of neighbouring
// columns. Then each of k rounds takes the winner from the best leaf, and scans
// just that leaf again. No branch depends on the data, so sorted and equal rows
// cost what random ones do.
//
//===----------------------------------------------------------------------===//

#include "CPU/Tasks.h"
#include "Dialect/Tok/Utils/Sort.h"
#include "PassDetail.h"
#include "Schedules/Logits/Logits.h"

using namespace mlir;
using namespace mlir::tok;

static constexpr int64_t kMaxLeaves = 512;
/// About what one core can load in the time of a round.
static constexpr int64_t kPrefetchBytesPerRound = 2048;
static constexpr int32_t kNoColumn = std::numeric_limits<int32_t>::max();

namespace {
/// One row with at least `width` columns. Columns and leaves are i32.
class Tournament {
public:
  Tournament(Emitter &e, const TopKSearch &search, Expr row, int64_t width)
      : e(e), logits(search.rows, row), width(width),
        bytes(search.rows.getElementBytes()), count(search.count.toI32()),
        leafKeys(allocateScratch(e, kMaxLeaves, e.getI32Type())) {
    // The square root balances the scan of the leaves against that of one.
    Expr root = 1 << (max(getBitWidth(count) - 1, 0) >> 1).toI32();
    leafSize =
        max(ceilDiv(count, kMaxLeaves * width), ceilDiv(root, width)) * width;
    // The last leaf takes what is left over, so none is shorter than a vector.
    numLeaves = max(count / leafSize, min(count, 1));
  }

  /// Calls `output` with each of the `k` best candidates, best first.
  void play(int64_t k, function_ref<void(Expr rank, Expr candidate)> output) {
    e.loop(0, ceilDiv(numLeaves, width) * width, 1, [&](Expr leaf) {
      auto findBest = [&] {
        return reduceLeaf(leaf, kExcludedKey, [&](Expr keys, Expr columns) {
          Expr first = e.extract(columns, 0).toIndex();
          logits.prefetch(first + kLookAheadBytes / bytes);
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
           [&](Expr column) { logits.prefetch(logits.row.pitch + column); });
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
      Expr keys = toKey(logits.load(first, width));
      return measure(keys.as(e, VectorType::get(width, e.getI32Type())),
                     getPositions(first));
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
  RowSource::Reader logits;
  int64_t width, bytes;
  Expr count, leafKeys, leafSize, numLeaves;
};
} // namespace

void tok::searchByTournament(Scheduler &e, const TopKSearch &search) {
  int64_t k = search.k, lanes = e.machine.lanes;
  emitTasks(e, search.rows.getNumRows(), search.count + k * kMaxLeaves,
            [&](Expr begin, Expr end) {
              Expr winners = allocateScratch(e, k, e.getI64Type());
              e.loop(begin, end, 1, [&](Expr row) {
                auto play = [&](int64_t width) {
                  Tournament(e, search, row, width)
                      .play(k, [&](Expr rank, Expr best) {
                        e.store(best, winners, rank);
                      });
                };
                e.choose(
                    search.count >= lanes, [&] { play(lanes); },
                    [&] { play(1); });
                e.loop(0, k, 1, [&](Expr rank) {
                  search.output(row, rank.toI32(), e.load(winners, rank));
                });
              });
            });
}
