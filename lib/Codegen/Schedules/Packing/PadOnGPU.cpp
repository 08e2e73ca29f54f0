//===- PadOnGPU.cpp - Padding on a GPU ------------------------------------===//
//
// Each slot claims its position with an atomic exchange, and a second kernel
// gathers from the owners. With few slots, each block keeps a range of the
// owners in shared memory and reads all the indices, which saves the launch
// that would clear them.
//
//===----------------------------------------------------------------------===//

#include "GPU/Kernel.h"
#include "PassDetail.h"
#include "Schedules/Packing/Packing.h"

using namespace mlir;
using namespace mlir::tok;

static constexpr int64_t kMaxSlotsForEachBlock = 1 << 16;
static constexpr int64_t kMaxSlotsForAllBlocks = 1 << 20;
static constexpr int64_t kOwnersPerBlock = 4096;
static constexpr int64_t kLoadsInFlight = 8;

namespace {
class PadSchedule {
public:
  PadSchedule(Scheduler &e, PadOp op)
      : e(e), op(op), batch(e.wrap(op.getBatchShape())),
        decoder(e, op, batch[0], batch[1]),
        indices(e.toBuffer(op.getIndices())), slots(e.dim(op.getIndices(), 0)),
        positions(e.product(batch)),
        owners(e.allocate(positions, e.getI32Type())) {}

  Expr emit() {
    e.choose((slots <= kMaxSlotsForEachBlock) &
                 (slots * countBlocks() <= kMaxSlotsForAllBlocks),
             [&] { claimInBlocks(); }, [&] { claimInGlobalMemory(); });
    return gatherFromOwners(e, op, e.toTensor(owners));
  }

private:
  /// `table` has the owners of `count` positions from `first` on. Whoever finds
  /// one taken marks it as repeated, and so does the last to get there.
  void claim(Kernel &k, Expr slot, Expr index, Value table, Expr first,
             Expr count) {
    SlotDecoder::Slot decoded = decoder.decode(slot, index);
    Expr place = decoded.position - first;
    e.when(decoded.isLive & inRange(place, count), [&] {
      Expr owner = k.atomicExchange(slot.toI32(), table, place);
      e.when(~checkFirstOwner(op, owner, index),
             [&] { k.atomicExchange(kRepeatedOwner, table, place); });
    });
  }

  void claimInGlobalMemory() {
    constexpr int64_t kBlockSize = 128;
    linalg::FillOp::create(e, Value(e.i32(kNoOwner)), Value(owners));
    Kernel::launch(e, ceilDiv(slots, kBlockSize), kBlockSize, [&](Kernel &k) {
      e.when(k.globalThread < slots, [&] {
        claim(k, k.globalThread, e.load(indices, k.globalThread), owners,
              e.index(0), positions);
      });
    });
  }

  /// Even an empty batch needs a block, to report its indices.
  Expr countBlocks() const {
    return max(ceilDiv(positions, kOwnersPerBlock), 1);
  }

  void claimInBlocks() {
    int64_t threads = getBlockSizeFor(
        max(slots, min(positions, kOwnersPerBlock)) / kLoadsInFlight);
    Kernel::launch(e, countBlocks(), threads, [&](Kernel &block) {
      Expr table = block.allocateShared(kOwnersPerBlock, e.getI32Type());
      Expr first = block.block * kOwnersPerBlock,
           count = min(positions - first, kOwnersPerBlock);
      block.forEach(count.toI32(),
                    [&](Expr i) { e.store(kNoOwner, table, i.toIndex()); });
      block.barrier();
      e.loop(block.thread.toIndex(), slots, kLoadsInFlight * threads,
             [&](Expr start) {
               Exprs loaded = llvm::map_to_vector<4>(
                   llvm::seq(kLoadsInFlight), [&](int64_t i) {
                     return e.load(indices,
                                   min(start + i * threads, slots - 1));
                   });
               for (int64_t i : llvm::seq(kLoadsInFlight)) {
                 Expr slot = start + i * threads;
                 e.when(slot < slots, [&] {
                   claim(block, slot, loaded[i], table, first, count);
                 });
               }
             });
      block.barrier();
      block.forEach(count.toI32(), [&](Expr i) {
        e.store(e.load(table, i.toIndex()), owners, first + i.toIndex());
      });
    });
  }

  Scheduler &e;
  PadOp op;
  Exprs batch;
  SlotDecoder decoder;
  Expr indices, slots, positions, owners;
};
} // namespace

Exprs tok::scheduleOnGPU(Scheduler &e, PadOp op) {
  return {PadSchedule(e, op).emit()};
}
