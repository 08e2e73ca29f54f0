//===- RadixSearch.cpp - A top-k with a large k, on a CPU -----------------===//
//
// A histogram of the keys' highest digit rules out most columns. The rest are
// sorted digit by digit, lowest first, which keeps equal keys in the order of
// their columns.
//
//===----------------------------------------------------------------------===//

#include "CPU/Tasks.h"
#include "PassDetail.h"
#include "Schedules/Logits/Logits.h"

using namespace mlir;
using namespace mlir::tok;

static constexpr int64_t kDigitBits = 11;
static constexpr int64_t kNumBins = 1 << kDigitBits;
/// Where each digit starts in a key. The highest has the full width.
static constexpr int64_t kShifts[] = {0, 10, 21};
/// So many rows are sorted at once, since each needs lists of its own.
static constexpr int64_t kMaxTasks = 32;

/// The bin of a key. Better keys come first.
static Expr getBin(Expr key, int64_t shift) {
  return ((key ^ std::numeric_limits<int32_t>::max()) >> shift & (kNumBins - 1))
      .toIndex();
}

namespace {
class RowSorter {
public:
  RowSorter(Scheduler &e, const TopKSearch &search, Expr lists, Expr task)
      : e(e), search(search), lists(lists), task(task),
        bins(allocateScratch(e, {std::size(kShifts), kNumBins},
                             e.getI32Type())) {}

  void sort(Expr row) {
    loadCandidates(row);
    Expr count = dropLosers();
    clearBins();
    e.loop(0, count, 1, [&](Expr i) {
      Expr key = getCandidateKey(load(0, i));
      for (auto [digit, shift] : llvm::enumerate(kShifts))
        takeSlot(digit, getBin(key, shift));
    });
    for (auto [digit, shift] : llvm::enumerate(kShifts))
      sortByDigit(digit, shift, count);
    e.loop(0, search.k, 1, [&](Expr rank) {
      auto loadWinner = [&] { return load(std::size(kShifts) % 2, rank); };
      search.output(row, rank.toI32(),
                    e.whenElse(rank < count, loadWinner, e.i64(kNoCandidate)));
    });
  }

private:
  Expr load(int64_t list, Expr i) { return e.load(lists, {task, list, i}); }
  void store(Expr candidate, int64_t list, Expr i) {
    e.store(candidate, lists, {task, list, i});
  }

  void clearBins() {
    for (int64_t digit : llvm::seq(std::size(kShifts)))
      e.loop(0, kNumBins, 1, [&](Expr bin) { e.store(0, bins, {digit, bin}); });
  }

  /// Adds one to a bin, and returns what it held.
  Expr takeSlot(int64_t digit, Expr bin) {
    Expr slot = e.load(bins, {digit, bin});
    e.store(slot + 1, bins, {digit, bin});
    return slot.toIndex();
  }

  void loadCandidates(Expr row) {
    RowSource::Reader logits(search.rows, row);
    int64_t lanes = e.machine.lanes;
    Expr tail = search.count - search.count % lanes;
    e.loop(0, tail, lanes, [&](Expr first) {
      Expr columns = e.lanes(lanes, e.getI32Type()) + first.toI32();
      e.storeVector(makeCandidate(toKey(logits.load(first, lanes)), columns),
                    lists, {task, 0, first});
    });
    e.loop(tail, search.count, 1, [&](Expr column) {
      store(makeCandidate(toKey(logits.load(column)), column), 0, column);
    });
  }

  /// Keeps, in their order, the candidates whose highest digit is as good as
  /// the k-th best's. Returns their number.
  Expr dropLosers() {
    auto getTopBin = [&](Expr candidate) {
      return getBin(getCandidateKey(candidate), std::end(kShifts)[-1]);
    };
    auto drop = [&] {
      clearBins();
      e.loop(0, search.count, 1,
             [&](Expr i) { takeSlot(0, getTopBin(load(0, i))); });
      Expr endBin = e.loopWhile(
          {e.index(0), e.i32(0)},
          [&](ArrayRef<Expr> state) { return state[1] < search.k; },
          [&](ArrayRef<Expr> state) -> Exprs {
            return {state[0] + 1, state[1] + e.load(bins, {0, state[0]})};
          })[0];
      auto keep = [&](Expr i, ArrayRef<Expr> kept) -> Exprs {
        Expr candidate = load(0, i);
        store(candidate, 0, kept[0]);
        return {kept[0] + (getTopBin(candidate) < endBin).toIndex()};
      };
      return e.loop(0, search.count, 1, e.index(0), keep)[0];
    };
    return e.whenElse(search.count > 2 * search.k, drop, search.count);
  }

  void sortByDigit(int64_t digit, int64_t shift, Expr count) {
    e.loop(0, kNumBins, 1, e.i32(0),
           [&](Expr bin, ArrayRef<Expr> start) -> Exprs {
             Expr size = e.load(bins, {digit, bin});
             e.store(start[0], bins, {digit, bin});
             return {start[0] + size};
           });
    e.loop(0, count, 1, [&](Expr i) {
      Expr candidate = load(digit % 2, i);
      store(candidate, 1 - digit % 2,
            takeSlot(digit, getBin(getCandidateKey(candidate), shift)));
    });
  }

  Scheduler &e;
  const TopKSearch &search;
  /// Two lists of candidates for each task, which the passes write in turn.
  Expr lists, task;
  Expr bins;
};
} // namespace

void tok::searchBySorting(Scheduler &e, const TopKSearch &search) {
  Expr rows = search.rows.getNumRows(), numTasks = min(rows, kMaxTasks);
  Expr lists = e.allocate({numTasks, 2, search.count}, e.getI64Type());
  emitTasks(e, numTasks, kTaskCost, [&](Expr task, Expr) {
    RowSorter sorter(e, search, lists, task);
    e.loop(task, rows, kMaxTasks, [&](Expr row) { sorter.sort(row); });
  });
}
