//===- MergeSort.cpp - A stable sort on a GPU -----------------------------===//

#include "Schedules/MergeSort.h"
#include "GPU/Kernel.h"

using namespace mlir;
using namespace mlir::tok;

static constexpr int64_t kFanInBits = 4;
static constexpr int64_t kSortBlockSize = 128;
/// The threads that share the searches for one key.
static constexpr int64_t kLanesPerKey = 4;
static constexpr int64_t kRunsPerLane = (1 << kFanInBits) / kLanesPerKey;

/// Where the key at `position` goes when the sorted runs of `1 << runBits` keys
/// around it are merged. The searches advance together, so their loads overlap.
static Expr findMergedPosition(Emitter &e, Kernel &warp,
                               function_ref<Expr(Expr)> loadKey, Expr count,
                               Expr position, Expr runBits) {
  Expr key = loadKey(position), length = 1 << runBits;
  Expr group = position & -(length << kFanInBits);
  Expr own = group + length * (warp.globalThread % kLanesPerKey * kRunsPerLane);
  auto narrow = [&](Expr step, ArrayRef<Expr> counts) {
    Exprs next;
    for (auto [run, before] : llvm::enumerate(counts)) {
      Expr guess = min(before + (length >> step), length);
      Expr at = own + length * run + guess - 1;
      Expr other = loadKey(min(at, count - 1));
      Expr precedes = (other < key) | ((other == key) & (at < position));
      next.push_back(select((at < count) & precedes, guess, before));
    }
    return next;
  };
  Expr earlier = e.index(0);
  for (Expr before : e.loop(0, runBits + 1, 1, Exprs(kRunsPerLane, 0), narrow))
    earlier = earlier + before;
  for (int64_t mask = 1; mask < kLanesPerKey; mask *= 2)
    earlier = earlier + warp.shuffleXor(earlier, mask);
  return group + earlier;
}

Sorted tok::sortByMerging(Emitter &e, Value unsorted, Expr) {
  Expr input = e.toBuffer(unsorted), count = e.dim(unsorted, 0);
  Expr keys = e.allocate(count * 2, e.getI64Type());
  Expr origins = e.allocate(count * 2, e.getI64Type());
  Expr passes = ceilDiv(getBitWidth(max(count - 1, 1)), kFanInBits);

  using Load = function_ref<Expr(Expr)>;
  // The passes write the two halves in turn, so that the last writes the first.
  auto getHalf = [&](Expr pass) { return ((passes - 1 - pass) & 1) * count; };
  auto merge = [&](Expr pass, Load loadKey, Load loadOrigin) {
    Expr half = getHalf(pass), runBits = pass * kFanInBits;
    Kernel::launch(e, ceilDiv(count * kLanesPerKey, kSortBlockSize),
                   kSortBlockSize, [&](Kernel &k) {
                     // Spare threads repeat the last key, since all lanes must
                     // shuffle.
                     Expr key = k.globalThread / kLanesPerKey,
                          from = min(key, count - 1);
                     Expr to = half + findMergedPosition(e, k, loadKey, count,
                                                         from, runBits);
                     e.when((key < count) & (k.lane % kLanesPerKey == 0), [&] {
                       e.store(loadKey(from), keys, to);
                       e.store(loadOrigin(from), origins, to);
                     });
                   });
  };
  merge(
      e.index(0), [&](Expr at) { return e.load(input, at); },
      [](Expr at) { return at.toI64(); });
  e.loop(1, passes, 1, [&](Expr pass) {
    Expr half = getHalf(pass - 1);
    merge(
        pass, [&](Expr at) { return e.load(keys, half + at); },
        [&](Expr at) { return e.load(origins, half + at); });
  });
  return {e.toTensor(keys), e.toTensor(origins), count};
}
