//===- FreeBuffers.cpp - Frees that the compiler can place ----------------===//
//
// Upstream's deallocation tracks ownership at run time, and copies results that
// it does not own. The runtime already frees whatever a call leaves, so only
// the frees that bound the peak of memory are needed.
//
//===----------------------------------------------------------------------===//

#include "PassDetail.h"

#include "mlir/Dialect/Bufferization/Transforms/BufferViewFlowAnalysis.h"

namespace mlir::tok {
#define GEN_PASS_DEF_FREEBUFFERSPASS
#include "tokir/Codegen/Passes.h.inc"
} // namespace mlir::tok

using namespace mlir;
using namespace mlir::tok;

namespace {
/// How a buffer and its views are used within the block that defines it.
struct Lifetime {
  Lifetime(Value buffer, const BufferViewFlowAnalysis &aliases)
      : block(buffer.getParentBlock()), lastUse(buffer.getDefiningOp()) {
    for (Value alias : aliases.resolve(buffer))
      if (block->getParent()->isAncestor(alias.getParentRegion()))
        addUses(alias);
  }

  Block *block;
  Operation *lastUse;
  /// The operands of the block's terminator that may be the buffer.
  SetVector<unsigned> escapes;

private:
  void addUses(Value value) {
    for (OpOperand &use : value.getUses()) {
      Operation *user = use.getOwner();
      if (user == block->getTerminator())
        escapes.insert(use.getOperandNumber());
      Operation *ancestor = block->findAncestorOpInBlock(*user);
      if (!lastUse || lastUse->isBeforeInBlock(ancestor))
        lastUse = ancestor;
      // A collective that is already a call takes a buffer by its address.
      if (isa<memref::ExtractAlignedPointerAsIndexOp, arith::IndexCastOp,
              LLVM::IntToPtrOp>(user))
        addUses(user->getResult(0));
    }
  }
};
} // namespace

/// Where each iteration hands a new buffer to the next, frees the one before.
static void freePredecessor(memref::AllocOp alloc, const Lifetime &lifetime,
                            const BufferViewFlowAnalysis &aliases) {
  auto loop = dyn_cast<scf::ForOp>(alloc->getParentOp());
  if (!loop || lifetime.escapes.size() != 1)
    return;
  unsigned position = lifetime.escapes.front();
  Value yielded = loop.getYieldedValues()[position];
  while (auto view = yielded.getDefiningOp<ViewLikeOpInterface>())
    yielded = view.getViewSource();
  Value previous = loop.getRegionIterArg(position);
  if (yielded != alloc || !Lifetime(previous, aliases).escapes.empty())
    return;
  Emitter e(loop.getBody()->getTerminator());
  e.when(e(loop.getInductionVar()) != e(loop.getLowerBound()),
         [&] { memref::DeallocOp::create(e, previous); });
}

namespace {
struct FreeBuffers : tok::impl::FreeBuffersPassBase<FreeBuffers> {
  void runOnOperation() override {
    BufferViewFlowAnalysis aliases(getOperation());
    // All lifetimes first: a new op makes its block count its ops again.
    SmallVector<std::pair<memref::AllocOp, Lifetime>, 0> buffers;
    for (auto alloc : collect<memref::AllocOp>(getOperation()))
      buffers.emplace_back(alloc, Lifetime(alloc, aliases));

    OpBuilder builder(&getContext());
    for (auto &[alloc, lifetime] : buffers) {
      if (!lifetime.escapes.empty()) {
        freePredecessor(alloc, lifetime, aliases);
        continue;
      }
      builder.setInsertionPointAfter(lifetime.lastUse);
      memref::DeallocOp::create(builder, alloc.getLoc(), alloc);
    }
  }
};
} // namespace
