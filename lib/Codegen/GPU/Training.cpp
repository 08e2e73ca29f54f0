//===- Training.cpp - The training ops on a GPU ---------------------------===//
//
// A team is one block. Its threads take neighbouring 16-byte vectors from the
// first whole sector of a row on, so a row of odd length costs no more traffic
// than an aligned one.
//
// The sort merges 16 runs with each launch. A thread finds the place of one key
// by counting, in each of the runs, the keys that come before it.
//
//===----------------------------------------------------------------------===//

#include "GPU/Kernel.h"
#include "GPU/Schedules.h"
#include "PassDetail.h"
#include "Support/RuntimeCalls.h"
#include "Training/Schedules.h"

using namespace mlir;
using namespace mlir::tok;

static constexpr int64_t kMaxBlockSize = 256;
static constexpr int64_t kColumnsPerThread = 32;
static constexpr int64_t kSectorBytes = 32;
static constexpr int64_t kFanInBits = 4;
static constexpr int64_t kSortBlockSize = 128;

namespace {
class BlockTeam : public RowTeam {
public:
  BlockTeam(Emitter &e, Kernel &block) : e(e), block(block) {}

  Exprs sweep(Value buffer, Expr begin, Expr end, ArrayRef<Expr> initial,
              Step step) override {
    int64_t bytes = getStorageBytes(getElementTypeOrSelf(buffer));
    int64_t width = kAccessBytes / bytes, sector = kSectorBytes / bytes;
    Expr thread = block.thread.toIndex();
    Expr first = min(ceilDiv(begin, sector) * sector, end);
    Expr tail = end - (end - first) % width;
    Exprs state =
        e.loop(first + thread * width, tail, block.blockSize * width, initial,
               [&](Expr position, ArrayRef<Expr> state) {
                 return step({position, width, /*isAligned=*/true}, state);
               });
    // Fewer elements than a warp has lanes lie before and after the vectors.
    Expr edge = begin + thread;
    edge = select(edge < first, edge, edge + (tail - first));
    return e.whenElse(
        edge < end, [&] { return step({edge, 1, /*isAligned=*/false}, state); },
        state);
  }

  Expr allReduce(Expr value, Combiner combine) override {
    for (int64_t mask = kWarpSize / 2; mask > 0; mask /= 2)
      value = combine(value, block.shuffleXor(value, mask));
    int64_t warps = block.blockSize / kWarpSize;
    if (warps == 1)
      return value;
    Expr shared = block.allocateShared(warps, value.getType());
    e.when(block.lane == 0, [&] {
      e.store(value, shared, (block.thread / kWarpSize).toIndex());
    });
    block.barrier();
    return combineLanes(e.loadVector(shared, {0}, warps), combine);
  }

  void once(function_ref<void()> body) override {
    e.when(block.thread == 0, body);
  }

private:
  Emitter &e;
  Kernel &block;
};
} // namespace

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

static Sorted sortByMerging(Emitter &e, Value unsorted, Expr) {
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

Exprs tok::scheduleTrainingOnGPU(Emitter &e, Operation *op) {
  auto forEachRow = [&](Expr rows, Expr columns, RowBody body) {
    int64_t threads = kMaxBlockSize;
    if (std::optional<int64_t> known = columns.getConstant())
      threads = std::clamp<int64_t>(
          llvm::bit_floor<uint64_t>(*known / kColumnsPerThread), kWarpSize,
          kMaxBlockSize);
    Kernel::launch(e, rows, threads, [&](Kernel &block) {
      BlockTeam team(e, block);
      body(team, block.block);
    });
  };
  return scheduleTraining(e, op, {sortByMerging, forEachRow});
}
