//===- BlockSelect.cpp - A block's search for the best --------------------===//

#include "Schedules/Logits/BlockSelect.h"

#include "Dialect/Tok/Utils/Formulas.h"

using namespace mlir;
using namespace mlir::tok;

static constexpr int64_t kSelectBits = 8;
static constexpr int64_t kSelectBins = 1 << kSelectBits;
/// While one is filled, slow warps may still read the one before, and the next
/// is cleared. So a digit takes just one barrier.
static constexpr int64_t kNumHistograms = 3;
static constexpr int64_t kNumCounters = 2;

BlockSelect::BlockSelect(Emitter &e, Kernel &block, Expr floor)
    : e(e), block(block), floor(floor),
      bins(block.allocateShared({kNumHistograms, kSelectBins}, e.getI32Type())),
      counters(block.allocateShared(kNumCounters, e.getI32Type())),
      warpBests(block.allocateShared(kWarpSize, e.getI64Type())) {}

void BlockSelect::clearHistogram(Expr histogram) {
  block.forEach(kSelectBins, [&](Expr bin) {
    e.store(0, bins, {histogram, bin.toIndex()});
  });
}

void BlockSelect::reset() {
  clearHistogram(e.index(0));
  e.when(block.thread < kNumCounters,
         [&] { e.store(0, counters, block.thread.toIndex()); });
  block.barrier();
}

Expr BlockSelect::findBest(const CandidateGroups &items) {
  auto keepBest = [&](Expr group, ArrayRef<Expr> state) -> Exprs {
    Expr best = state[0];
    for (Expr candidate : items.load(group))
      best = max(best, candidate);
    return {best};
  };
  Expr best =
      block.warpMaxCandidate(e.loop(block.thread, items.count, block.blockSize,
                                    e.i64(kNoCandidate), keepBest)[0]);
  e.when(block.lane == 0, [&] {
    e.store(best, warpBests, (block.thread / kWarpSize).toIndex());
  });
  block.barrier();
  Expr warp = block.lane % (block.blockSize / kWarpSize);
  return block.warpMaxCandidate(e.load(warpBests, warp.toIndex()));
}

/// The bin that holds the `wanted`-th item from the top, how many items lie
/// above it, and how many in it. All three are 0 if there are too few items.
/// Every warp finds it for itself, which saves a barrier.
Exprs BlockSelect::findBin(Expr histogram, Expr wanted) {
  constexpr int64_t kBinsPerLane = kSelectBins / kWarpSize;
  Expr top = kSelectBins - 1 - block.lane * kBinsPerLane, total = e.i32(0);
  Exprs counts;
  for (int64_t i : llvm::seq(kBinsPerLane)) {
    counts.push_back(e.load(bins, {histogram, (top - i).toIndex()}));
    total = total + counts.back();
  }
  Expr above = block.warpPrefixSum(total) - total;
  Exprs found(3, e.i32(0));
  for (auto [i, count] : llvm::enumerate(counts)) {
    Expr isHere = inRange(wanted - 1 - above, count);
    found = {select(isHere, top - i, found[0]), select(isHere, above, found[1]),
             select(isHere, count, found[2])};
    above = above + count;
  }
  return llvm::map_to_vector<4>(found,
                                [&](Expr x) { return block.warpMax(x); });
}

Expr BlockSelect::findThreshold(const CandidateGroups &items, Expr count,
                                Expr wanted, int64_t allowed) {
  if (wanted.getConstant() == 1)
    return findBest(items);
  // The items that match the digits so far are `undecided`. They lie at or
  // above `threshold`, and `sure` others lie above them.
  auto narrow = [&](ArrayRef<Expr> state) -> Exprs {
    Expr sure = state[1], threshold = state[2], shift = state[3],
         histogram = state[4];
    Expr next = select(histogram == kNumHistograms - 1, 0, histogram + 1);
    clearHistogram(next);
    block.forEach(items.count, [&](Expr group) {
      for (Expr candidate : items.load(group)) {
        Expr digit =
            e.emit<arith::ShRUIOp>(Value(candidate - threshold), Value(shift));
        e.when((candidate >= floor) & inRange(digit, kSelectBins),
               [&] { block.atomicAdd(1, bins, {histogram, digit.toIndex()}); });
      }
    });
    block.barrier();
    Exprs bin = findBin(histogram, wanted - sure);
    return {bin[2], sure + bin[1], threshold + (bin[0].toI64() << shift),
            shift - kSelectBits, next};
  };
  auto areTooMany = [&](ArrayRef<Expr> state) {
    Expr undecided = state[0], sure = state[1];
    return sure + undecided > allowed;
  };
  return e.loopWhile({count, e.i32(0), e.i64(kNoCandidate),
                      e.i64(64 - kSelectBits), e.index(0)},
                     areTooMany, narrow)[2];
}

Expr BlockSelect::gather(const CandidateGroups &items, Expr threshold,
                         function_ref<void(Expr, Expr)> keep) {
  // Slow warps may still read the counter of the previous gather.
  Expr counter = e.index(numGathers++ % kNumCounters);
  threshold = max(threshold, floor);
  block.forEach(items.count, [&](Expr group) {
    for (Expr candidate : items.load(group))
      e.when(candidate >= threshold,
             [&] { keep(block.atomicAdd(1, counters, counter), candidate); });
  });
  block.barrier();
  return e.load(counters, counter);
}
