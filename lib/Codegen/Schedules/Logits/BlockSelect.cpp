//===- BlockSelect.cpp - A block's search for the k best ------------------===//

#include "Schedules/Logits/BlockSelect.h"

#include "Dialect/Tok/Utils/Formulas.h"

using namespace mlir;
using namespace mlir::tok;

static constexpr int64_t kDigitBits = 8;
static constexpr int64_t kNumBins = 1 << kDigitBits;
static constexpr int64_t kFirstShift = 64 - kDigitBits;
/// Leaves room for the winners in the 48 KB that every chip gives a block.
static constexpr int64_t kMaxCachedKeys = 5120;

BlockSelect::BlockSelect(Emitter &e, Kernel &block, int64_t maxItems)
    : e(e), block(block),
      cacheSize(std::clamp<int64_t>(maxItems, 1, kMaxCachedKeys)),
      cache(block.allocateShared(cacheSize, e.getI32Type())),
      bins(block.allocateShared(kNumBins, e.getI32Type())),
      numKept(block.allocateShared(1, e.getI32Type())),
      warpBests(block.allocateShared(kWarpSize, e.getI64Type())) {}

Expr BlockSelect::getCandidate(const Items &items, Expr item) {
  Expr cached = e.whenElse(
      item < cacheSize, [&] { return e.load(cache, item.toIndex()); },
      e.i32(0));
  Expr key = e.whenElse(
      item >= cacheSize, [&] { return items.loadKey(item); }, cached);
  return makeCandidate(key, items.getPosition(item));
}

Expr BlockSelect::findBest(const Items &items) {
  auto keepBest = [&](Expr item, ArrayRef<Expr> best) -> Exprs {
    return {max(best[0],
                makeCandidate(items.loadKey(item), items.getPosition(item)))};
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
/// above it, and how many in it. Every warp finds it for itself, which saves a
/// barrier.
Exprs BlockSelect::findBin(Expr wanted) {
  constexpr int64_t kBinsPerLane = kNumBins / kWarpSize;
  Expr top = kNumBins - 1 - block.lane * kBinsPerLane, total = e.i32(0);
  Exprs counts;
  for (int64_t i : llvm::seq(kBinsPerLane)) {
    counts.push_back(e.load(bins, (top - i).toIndex()));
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

Expr BlockSelect::findThreshold(const Items &items, Expr wanted) {
  // The items that match the digits so far are `undecided`. They lie at or
  // above `threshold`, and `missing` of them are winners.
  auto narrow = [&](ArrayRef<Expr> state) -> Exprs {
    Expr missing = state[1], threshold = state[2], shift = state[3];
    block.forEach(kNumBins, [&](Expr bin) { e.store(0, bins, bin.toIndex()); });
    block.barrier();
    block.forEach(items.count, [&](Expr item) {
      Expr digit = (getCandidate(items, item) - threshold) >> shift;
      e.when((shift == kFirstShift) | inRange(digit, kNumBins), [&] {
        block.atomicAdd(1, bins, (digit & (kNumBins - 1)).toIndex());
      });
    });
    block.barrier();
    Exprs bin = findBin(missing);
    block.barrier();
    return {bin[2], missing - bin[1], threshold + (bin[0].toI64() << shift),
            shift - kDigitBits};
  };
  auto isOpen = [](ArrayRef<Expr> state) {
    Expr undecided = state[0], missing = state[1];
    return undecided > missing;
  };
  return e.loopWhile(
      {items.count, wanted, e.i64(kNoCandidate), e.i64(kFirstShift)}, isOpen,
      narrow)[2];
}

Expr BlockSelect::run(const Items &items, int64_t k,
                      function_ref<void(Expr, Expr)> keep) {
  Expr wanted = min(items.count, k);
  if (k == 1) {
    Expr best = findBest(items);
    // Even if there is none: LLVM may read the one slot ahead of its guard.
    e.when(block.thread == 0, [&] { keep(e.i32(0), best); });
    block.barrier();
    return wanted;
  }

  // A thread visits the same items in every pass, so the cache needs no
  // barrier.
  block.forEach(min(items.count, cacheSize), [&](Expr item) {
    e.store(items.loadKey(item), cache, item.toIndex());
  });
  e.when(block.thread == 0, [&] { e.store(0, numKept, {0}); });
  block.barrier();
  Expr threshold = findThreshold(items, wanted);
  block.forEach(items.count, [&](Expr item) {
    Expr candidate = getCandidate(items, item);
    e.when(candidate >= threshold,
           [&] { keep(block.atomicAdd(1, numKept, {0}), candidate); });
  });
  block.barrier();
  return wanted;
}
