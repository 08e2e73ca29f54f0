//===- MapToThreads.cpp - The row-wise schedule for GPUs ------------------===//
//
// Neighbouring threads take neighbouring 16-byte vectors of a row. Where rows
// are not aligned, and past the last whole vector, the same threads take
// neighbouring elements instead. Both paths lie in one kernel, since only the
// sizes of a call decide between them.
//
//===----------------------------------------------------------------------===//

#include "GPU/Kernel.h"
#include "Loops/RowLoop.h"
#include "PassDetail.h"

namespace mlir::tok {
#define GEN_PASS_DEF_MAPTOTHREADSPASS
#include "tokir/Codegen/Passes.h.inc"
} // namespace mlir::tok

using namespace mlir;
using namespace mlir::tok;

static constexpr int64_t kBlockSize = 256;

/// Each warp loads a row's ids for itself, at a 32-byte sector apiece. Two
/// vectors for a thread keep that below a twentieth of the traffic.
static Expr getThreadsPerRow(const RowLoop &rows, Expr vectors) {
  if (!rows.startsWithLoads())
    return vectors;
  return min(vectors, ceilDiv(vectors, 2 * kWarpSize) * kWarpSize);
}

/// Turns a branch around a vector load into a masked load. LLVM would move the
/// load's first use into the branch, where it holds up the loads that follow.
static void predicateLoad(scf::IfOp branch) {
  if (branch.getNumResults() != 1)
    return;
  auto load = branch.thenYield().getOperand(0).getDefiningOp<vector::LoadOp>();
  if (!load || load->getParentOp() != branch)
    return;
  SmallVector<Operation *> others;
  for (Block *block : {branch.thenBlock(), branch.elseBlock()})
    for (Operation &op : block->without_terminator())
      if (&op != load)
        others.push_back(&op);
  if (!load->hasOneUse() || !llvm::all_of(others, isPure))
    return;
  for (Operation *op : others)
    op->moveBefore(branch);
  Emitter e(branch);
  Value mask = e(branch.getCondition()).as(e, load.getVectorType());
  auto masked = vector::MaskedLoadOp::create(
      e, load.getVectorType(), load.getBase(), load.getIndices(), mask,
      branch.elseYield().getOperand(0), load.getAlignmentAttr());
  branch.replaceAllUsesWith(masked->getResults());
  branch.erase();
}

/// Takes a number at a constant column, such as one of a token's ids, from the
/// aligned vector around it. LLVM then shares that load among the neighbours.
static void loadWithNeighbours(memref::LoadOp load) {
  MemRefType type = load.getMemRefType();
  if (type.getRank() < 2 || !type.getLayout().isIdentity() ||
      !type.getElementType().isIntOrFloat() ||
      type.getElementTypeBitWidth() < 32)
    return;
  int64_t width = kAccessBytes * CHAR_BIT / type.getElementTypeBitWidth();
  std::optional<int64_t> column = getConstantIntValue(load.getIndices().back());
  if (!column || type.isDynamicDim(type.getRank() - 1) ||
      type.getShape().back() % width != 0)
    return;
  Emitter e(load);
  Exprs first =
      append(e.wrap(load.getIndices().drop_back()), *column / width * width);
  Expr vector =
      e.loadVector(load.getMemRef(), first, width, /*isAligned=*/true);
  load.replaceAllUsesWith(Value(e.extract(vector, *column % width)));
  load.erase();
}

/// Runs `emitVector` on a thread's one or two vectors. The second is loaded
/// before the first is stored, so both loads are in flight together.
static void emitVectors(Emitter &e, Expr first, std::optional<Expr> second,
                        Expr end, function_ref<void(Expr)> emitVector) {
  e.when(first < end, [&] {
    emitVector(first);
    if (!second)
      return;
    SmallVector<Operation *> lastStores;
    for (Operation &op : llvm::reverse(llvm::make_range(
             e.getInsertionBlock()->begin(), e.getInsertionPoint()))) {
      if (isa<vector::StoreOp>(op))
        lastStores.push_back(&op);
      else if (!isMemoryEffectFree(&op))
        break;
    }
    e.when(*second < end, [&] { emitVector(*second); });
    for (Operation *store : llvm::reverse(lastStores))
      store->moveBefore(e.getInsertionBlock(), e.getInsertionPoint());
  });
}

static void mapToThreads(Emitter &e, const RowLoop &rows) {
  int64_t width = rows.getWidthByWidest(kAccessBytes);
  Expr columns = rows.getNumColumns(e);
  Expr tail = e.index(0);
  if (width > 1)
    tail = select(rows.areRowsAligned(e, width), columns / width * width, 0);
  Expr perRow = getThreadsPerRow(rows, select(tail > 0, tail / width, columns));
  Expr threads = rows.getNumRows(e) * perRow;

  auto emitThread = [&](Expr thread) {
    Exprs at = e.delinearize(thread, {0, perRow});
    IRMapping row = rows.emitRowStart(e, at[0]);
    auto rowLoads =
        llvm::to_vector(e.getInsertionBlock()->getOps<memref::LoadOp>());
    Expr first = at[1] * width;
    std::optional<Expr> second;
    if (rows.startsWithLoads() && (perRow * width < tail).getConstant() != 0)
      second = first + perRow * width;
    if (tail.getConstant() != 0)
      emitVectors(e, first, second, tail, [&](Expr column) {
        rows.emitColumns(e, row, {column, width, /*isAligned=*/true});
      });
    if ((columns - tail).getConstant() != 0)
      e.loop(tail + at[1], columns, max(perRow, 1),
             [&](Expr column) { rows.emitColumns(e, row, {column}); });
    llvm::for_each(rowLoads, loadWithNeighbours);
  };
  Kernel::launch(e, ceilDiv(threads, kBlockSize), kBlockSize, [&](Kernel &k) {
    e.when(k.globalThread < threads, [&] { emitThread(k.globalThread); });
  });
}

namespace {
struct MapToThreads : tok::impl::MapToThreadsPassBase<MapToThreads> {
  void runOnOperation() override {
    for (auto loop : collectBackwards<scf::ParallelOp>(getOperation())) {
      FailureOr<RowLoop> rows = RowLoop::analyze(loop);
      if (failed(rows))
        return signalPassFailure();
      Emitter e(loop);
      mapToThreads(e, *rows);
      loop.erase();
    }
    for (auto launch : collect<gpu::LaunchOp>(getOperation()))
      llvm::for_each(collectBackwards<scf::IfOp>(launch), predicateLoad);
  }
};
} // namespace
