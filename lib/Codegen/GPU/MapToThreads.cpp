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

static void mapToThreads(Emitter &e, const RowLoop &rows) {
  int64_t width = rows.getWidthByWidest(kAccessBytes);
  Expr columns = rows.getNumColumns(e);
  Expr perRow = getThreadsPerRow(rows, ceilDiv(columns, width));
  Expr threads = rows.getNumRows(e) * perRow;
  Expr tail = e.index(0);
  if (width > 1)
    tail = select(rows.areRowsAligned(e, width), columns / width * width, 0);

  auto emitThread = [&](Expr thread) {
    Exprs at = e.delinearize(thread, {0, perRow});
    IRMapping row = rows.emitRowStart(e, at[0]);
    if (tail.getConstant() != 0)
      e.loop(at[1] * width, tail, max(perRow, 1) * width, [&](Expr column) {
        rows.emitColumns(e, row, {column, width, /*isAligned=*/true});
      });
    if ((columns - tail).getConstant() != 0)
      e.loop(tail + at[1], columns, max(perRow, 1),
             [&](Expr column) { rows.emitColumns(e, row, {column}); });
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
  }
};
} // namespace
