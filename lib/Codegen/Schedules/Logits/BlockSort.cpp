//===- BlockSort.cpp - A sort in shared memory ----------------------------===//
//
// A merge sort in which each thread holds a few candidates in registers, and
// works out where they go. In the first *runs* a candidate counts those above
// it. Two sorted runs then merge by a binary search of each in the other.
//
//===----------------------------------------------------------------------===//

#include "Schedules/Logits/BlockSort.h"
#include "PassDetail.h"

using namespace mlir;
using namespace mlir::tok;

/// A list this short is one run, which spares it the barriers of merging.
static constexpr int64_t kMaxSingleRun = 256;
static constexpr int64_t kFirstRun = 32;
static constexpr int64_t kGroup = 32;

namespace {
class BlockSort {
public:
  BlockSort(Emitter &e, Kernel &block, Expr list, Expr count)
      : e(e), block(block), list(list), count(count),
        capacity(cast<MemRefType>(list.getType()).getNumElements()) {}

  void emit() {
    int64_t firstRun = capacity <= kMaxSingleRun ? kMaxSingleRun : kFirstRun;
    Exprs positions;
    // A warp takes neighbouring slots, so the last warps may have none to sort.
    int64_t perThread = llvm::divideCeil(capacity, block.blockSize);
    for (int64_t i : llvm::seq(perThread)) {
      Expr slot =
          (block.thread - block.lane) * perThread + i * kWarpSize + block.lane;
      isOwned.push_back(slot < count);
      Exprs placed =
          e.whenElse(isOwned.back(), [&] { return placeInRun(slot, firstRun); },
                     {e.i64(0), e.i32(0)});
      candidates.push_back(placed[0]);
      positions.push_back(placed[1]);
    }
    moveTo(positions);
    if (capacity <= firstRun)
      return;
    e.loopWhile(
        append(positions, e.i32(firstRun)),
        [&](ArrayRef<Expr> state) { return state.back() < count; },
        [&](ArrayRef<Expr> state) {
          Exprs merged = e.whenElse(
              isOwned.front(),
              [&] { return placeInPairs(state.drop_back(), state.back()); },
              state.drop_back());
          moveTo(merged);
          return append(merged, state.back() * 2);
        });
  }

private:
  Expr load(Expr slot) { return e.load(list, slot.toIndex()); }

  /// The candidate at `slot`, and its position once its run is sorted.
  Exprs placeInRun(Expr slot, int64_t run) {
    Expr own = load(slot), first = slot & -run;
    auto countAbove = [&](Expr other, ArrayRef<Expr> position) -> Exprs {
      return {position[0] + (load(other) > own).toI32()};
    };
    // Whole groups of slots are counted with no loop around each.
    auto countGroup = [&](Expr group, ArrayRef<Expr> position) {
      Exprs next(position);
      for (int64_t i : llvm::seq(kGroup))
        next = countAbove(group + i, next);
      return next;
    };
    Expr end = min(first + run, count), tail = end & -kGroup;
    Exprs position = e.loop(first, tail, kGroup, first, countGroup);
    return {own, e.loop(tail, end, 1, position, countAbove)[0]};
  }

  /// The positions once each two runs are one. The searches advance together,
  /// so their loads overlap.
  Exprs placeInPairs(ArrayRef<Expr> positions, Expr run) {
    // Of the other run: the slot before it, and its last.
    Exprs starts, ends;
    for (Expr position : positions) {
      Expr other = (position ^ run) & -run;
      starts.push_back(min(other, count) - 1);
      ends.push_back(min(other + run, count) - 1);
    }
    auto advance = [&](ArrayRef<Expr> state) {
      Exprs next;
      for (auto [last, end, own] :
           llvm::zip_equal(state.drop_back(), ends, candidates)) {
        Expr guess = min(last + state.back(), end);
        next.push_back(select(load(guess) > own, guess, last));
      }
      return append(next, state.back() >> 1);
    };
    Exprs lastAbove = e.loopWhile(
        append(starts, run),
        [](ArrayRef<Expr> state) { return state.back() > 0; }, advance);
    Exprs merged;
    for (auto [i, position] : llvm::enumerate(positions))
      merged.push_back(select(
          isOwned[i], (position & ~run) + (lastAbove[i] - starts[i]), 0));
    return merged;
  }

  void moveTo(ArrayRef<Expr> positions) {
    block.barrier();
    for (size_t i : llvm::seq(positions.size()))
      e.when(isOwned[i],
             [&] { e.store(candidates[i], list, positions[i].toIndex()); });
    block.barrier();
  }

  Emitter &e;
  Kernel &block;
  Expr list, count;
  int64_t capacity;
  /// For each of the thread's slots.
  Exprs isOwned, candidates;
};
} // namespace

void tok::sortInBlock(Emitter &e, Kernel &block, Expr list, Expr count) {
  BlockSort(e, block, list, count).emit();
}
