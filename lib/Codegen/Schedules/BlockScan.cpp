//===- BlockScan.cpp - Running totals in a GPU's block --------------------===//

#include "Schedules/BlockScan.h"

using namespace mlir;
using namespace mlir::tok;

Expr tok::exchangeAmongWarps(Emitter &e, Kernel &block, Expr value) {
  int64_t warps = block.blockSize / kWarpSize;
  Expr shared = block.allocateShared(warps, e.getI32Type());
  e.when(block.lane == kWarpSize - 1,
         [&] { e.store(value, shared, (block.thread / kWarpSize).toIndex()); });
  block.barrier();
  Expr result = e.load(shared, (block.lane % warps).toIndex());
  block.barrier();
  return select(block.lane < warps, result, 0);
}

Expr tok::accumulate(Emitter &e, Kernel &block, Expr count, Expr sums,
                     function_ref<Expr(Expr)> getTerm) {
  auto addTerms = [&](Expr start, ArrayRef<Expr> state) -> Exprs {
    Expr index = start + block.thread.toIndex();
    Expr term =
        e.whenElse(index < count, [&] { return getTerm(index); }, e.i32(0));
    Expr inWarp = block.warpPrefixSum(term);
    Expr ofWarps = exchangeAmongWarps(e, block, inWarp);
    Expr isEarlier = block.lane < block.thread / kWarpSize;
    Expr total =
        state[0] + block.warpSum(select(isEarlier, ofWarps, 0)) + inWarp;
    e.when(index < count, [&] { e.store(total, sums, index + 1); });
    return {state[0] + block.warpSum(ofWarps), max(state[1], term)};
  };
  e.when(block.thread == 0, [&] { e.store(0, sums, {0}); });
  Exprs state =
      e.loop(0, count, block.blockSize, {e.i32(0), e.i32(0)}, addTerms);
  block.barrier();
  return state[1];
}
