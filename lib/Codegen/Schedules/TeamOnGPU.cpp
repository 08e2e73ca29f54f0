//===- TeamOnGPU.cpp - A block for each row -------------------------------===//
//
// A team is one block. Its threads take neighbouring 16-byte vectors from the
// first whole sector of a row on, so a row of odd length costs no more traffic
// than an aligned one.
//
//===----------------------------------------------------------------------===//

#include "GPU/Kernel.h"
#include "Loops/Vectorizer.h"
#include "PassDetail.h"
#include "Schedules/Team.h"

using namespace mlir;
using namespace mlir::tok;

static constexpr int64_t kMaxBlockSize = 256;
static constexpr int64_t kColumnsPerThread = 32;
static constexpr int64_t kSectorBytes = 32;

namespace {
class BlockTeam : public RowTeam {
public:
  BlockTeam(Emitter &e, Kernel &block) : e(e), block(block) {}

  Exprs sweep(Row row, Expr begin, Expr end, ArrayRef<Expr> initial,
              Step step) override {
    int64_t width = kAccessBytes / row.elementBytes;
    int64_t sector = kSectorBytes / row.elementBytes;
    Expr thread = block.thread.toIndex();
    Expr offset = (row.pitch % sector).getConstant() == 0
                      ? begin
                      : row.getStart() + begin;
    Expr first = min(begin + (-offset & (sector - 1)), end);
    Expr tail = end - (end - first) % width;
    Exprs state =
        e.loop(first + thread * width, tail, block.blockSize * width, initial,
               [&](Expr column, ArrayRef<Expr> state) {
                 return step({row, column, width, /*isAligned=*/true}, state);
               });
    if ((end - begin - (tail - first)).getConstant() == 0)
      return state;
    // Fewer elements than a warp has lanes lie before and after the vectors.
    Expr edge = begin + thread;
    edge = select(edge < first, edge, edge + (tail - first));
    return e.whenElse(
        edge < end, [&] { return step({row, edge}, state); }, state);
  }

  Exprs share(Expr count, ArrayRef<Expr> initial,
              function_ref<Exprs(Expr, ArrayRef<Expr>)> step) override {
    return e.loop(block.thread.toIndex(), count, block.blockSize, initial,
                  step);
  }

  Exprs allMerge(ArrayRef<Expr> initial, Merge merge) override {
    Exprs state(initial);
    for (int64_t mask = kWarpSize / 2; mask > 0; mask /= 2)
      state = merge(state, llvm::map_to_vector<4>(state, [&](Expr value) {
                      return block.shuffleXor(value, mask);
                    }));
    int64_t warps = block.blockSize / kWarpSize;
    if (warps == 1)
      return state;
    Exprs shared = llvm::map_to_vector<4>(state, [&](Expr value) {
      return block.allocateShared(warps, value.getType());
    });
    e.when(block.lane == 0, [&] {
      for (auto [value, buffer] : llvm::zip_equal(state, shared))
        e.store(value, buffer, (block.thread / kWarpSize).toIndex());
    });
    block.barrier();
    return mergeLanes(llvm::map_to_vector<4>(shared,
                                             [&](Expr buffer) {
                                               return loadColumns(
                                                   e, buffer, {0}, warps,
                                                   /*isAligned=*/false);
                                             }),
                      merge);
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
