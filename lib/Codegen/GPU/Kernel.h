//===- Kernel.h - Launches, and what a warp does together -------*- C++ -*-===//

#ifndef TOKIR_LIB_CODEGEN_GPU_KERNEL_H
#define TOKIR_LIB_CODEGEN_GPU_KERNEL_H

#include "tokir/Support/Emitter.h"

namespace mlir::tok {

constexpr int64_t kWarpSize = 32;
/// The widest access of one thread.
constexpr int64_t kAccessBytes = 16;
constexpr int64_t kMaxBlockSize = 1024;
/// So many blocks fill an H100: 8 for each multiprocessor. With fewer, a kernel
/// takes as long as its longest warp.
constexpr int64_t kBusyBlocks = 1056;

/// Whole warps for `threads`, or the largest block if that is not a constant.
int64_t getBlockSizeFor(Expr threads);

/// The i64 of two i32s, as a pair of registers: it takes no shift.
Expr joinHalves(Expr high, Expr low);

/// Builds the body of a launch with one-dimensional blocks.
class Kernel {
public:
  /// `blockSize` is a multiple of the warp size wherever warps work together.
  static void launch(Emitter &e, Expr numBlocks, int64_t blockSize,
                     function_ref<void(Kernel &)> body);

  int64_t blockSize = 0;
  /// The block's index in the grid.
  Expr block;
  /// The thread's index in the grid.
  Expr globalThread;
  /// The thread's index in its block, and in its warp, as i32.
  Expr thread, lane;

  /// Spreads the i32s below `count` over the threads of the block.
  void forEach(Expr count, function_ref<void(Expr)> body);

  Expr allocateShared(ArrayRef<int64_t> shape, Type elementType);
  void barrier();

  // All lanes of a warp must reach these together. Integers are i32.
  Expr shuffle(Expr value, Expr sourceLane);
  /// This one takes any number of up to 64 bits.
  Expr shuffleXor(Expr value, int64_t mask);
  Expr warpMax(Expr integer);
  Expr warpSum(Expr integer);
  /// The greatest of the lanes' 64-bit candidates.
  Expr warpMaxCandidate(Expr candidate);
  /// The sum over this lane and those before it.
  Expr warpPrefixSum(Expr integer);
  /// An i32 with a bit for each lane whose `condition` holds.
  Expr ballot(Expr condition);
  /// An i32 with a bit for each lane that has the same `integer` as this one.
  Expr findPeers(Expr integer);
  /// An i32 with a bit for each lane before this one.
  Expr getLowerLanes();

  // These return what the element was.
  Expr atomicAdd(Expr value, Value buffer, ArrayRef<Expr> indices);
  Expr atomicExchange(Expr value, Value buffer, ArrayRef<Expr> indices);

private:
  Kernel(Emitter &e, Operation *launchOp) : e(e), launchOp(launchOp) {}

  Emitter &e;
  Operation *launchOp;
};

} // namespace mlir::tok

#endif // TOKIR_LIB_CODEGEN_GPU_KERNEL_H
