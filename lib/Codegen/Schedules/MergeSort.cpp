//===- MergeSort.cpp - A stable sort on a GPU -----------------------------===//

#include "Schedules/MergeSort.h"
#include "GPU/Kernel.h"

using namespace mlir;
using namespace mlir::tok;

static constexpr int64_t kFanInBits = 4;
static constexpr int64_t kSortBlockSize = 128;

/// Where the key at `position` goes when the sorted runs of `1 << runBits` keys
/// around it are merged. The searches advance together, so their loads overlap.
static Expr findMergedPosition(Emitter &e, function_ref<Expr(Expr)> loadKey,
                               Expr count, Expr position, Expr runBits) {
  Expr key = loadKey(position), length = 1 << runBits;
  Expr group = position & -(length << kFanInBits);
  auto narrow = [&](Expr step, ArrayRef<Expr> counts) {
    Exprs next;
    for (auto [run, before] : llvm::enumerate(counts)) {
      Expr guess = min(before + (length >> step), length);
      Expr at = group + length * run + guess - 1;
      Expr other = loadKey(min(at, count - 1));
      Expr precedes = (other < key) | ((other == key) & (at < position));
      next.push_back(select((at < count) & precedes, guess, before));
    }
    return next;
  };
  Expr merged = group;
  for (Expr before :
       e.loop(0, runBits + 1, 1, Exprs(1 << kFanInBits, 0), narrow))
    merged = merged + before;
  return merged;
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
    Kernel::launch(
        e, ceilDiv(count, kSortBlockSize), kSortBlockSize, [&](Kernel &k) {
          Expr from = k.globalThread;
          e.when(from < count, [&] {
            Expr to =
                half + findMergedPosition(e, loadKey, count, from, runBits);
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
