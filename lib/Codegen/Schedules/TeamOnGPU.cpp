//===- TeamOnGPU.cpp - A block for each row -------------------------------===//
//
// A team is one block. Its threads take neighbouring 16-byte vectors from the
// first whole sector of a row on, so a row of odd length costs no more traffic
// than an aligned one.
//
//===----------------------------------------------------------------------===//

#include "GPU/Kernel.h"
#include "PassDetail.h"
#include "Schedules/Team.h"
#include "Support/Tensors.h"

using namespace mlir;
using namespace mlir::tok;

static constexpr int64_t kMaxBlockSize = 256;
static constexpr int64_t kColumnsPerThread = 32;
static constexpr int64_t kSectorBytes = 32;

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

void tok::giveRowsToBlocks(Emitter &e, Expr rows, Expr columns, RowBody body) {
  int64_t threads = kMaxBlockSize;
  if (std::optional<int64_t> known = columns.getConstant())
    threads = std::clamp<int64_t>(
        llvm::bit_floor<uint64_t>(*known / kColumnsPerThread), kWarpSize,
        kMaxBlockSize);
  Kernel::launch(e, rows, threads, [&](Kernel &block) {
    BlockTeam team(e, block);
    body(team, block.block);
  });
}
