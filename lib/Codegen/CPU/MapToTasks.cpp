//===- MapToTasks.cpp - The row-wise schedule for CPUs --------------------===//
//
// A task takes several short rows, or a piece of a long one. Along a row it
// works in vectors, which need no alignment, and then in single columns. The
// hardware cannot foresee the row that an id will pick, so each row prefetches
// the next one's.
//
//===----------------------------------------------------------------------===//

#include "CPU/Tasks.h"
#include "Loops/RowLoop.h"
#include "PassDetail.h"
#include "Program.h"
#include "tokir-c/ProgramABI.h"

namespace mlir::tok {
#define GEN_PASS_DEF_MAPTOTASKSPASS
#include "tokir/Codegen/Passes.h.inc"
} // namespace mlir::tok

using namespace mlir;
using namespace mlir::tok;

/// More rows would push each other out of the first-level cache.
static constexpr size_t kMaxPrefetchedStreams = 8;

static Expr shouldBypassCache(Emitter &e, const RowLoop &rows, int64_t width) {
  int64_t bytes = rows.getStreamedResultBytes();
  int64_t alignedWidth = rows.getWidthByNarrowest(TOKIR_TENSOR_ALIGNMENT);
  if (bytes == 0 || width <= alignedWidth)
    return e.i1(false);
  Expr total = rows.getNumRows(e) * rows.getNumColumns(e) * bytes;
  return (total > kMaxCachedBytes) & rows.areRowsAligned(e, alignedWidth);
}

static void mapToTasks(Emitter &e, const RowLoop &rows, int64_t vectorBytes) {
  int64_t width = rows.getWidthByNarrowest(vectorBytes);
  Expr numRows = rows.getNumRows(e), columns = rows.getNumColumns(e);
  Expr cost = rows.estimateCost(e),
       bypasses = shouldBypassCache(e, rows, width);
  Expr pieceWidth = max(kTaskCost / cost / width, 1) * width;
  Expr pieces = ceilDiv(columns, pieceWidth);
  bool prefetches = width > 1 && rows.startsWithLoads() &&
                    rows.getStreamLoads().size() <= kMaxPrefetchedStreams;

  auto emitPiece = [&](Expr piece) {
    Exprs at = e.delinearize(piece, {0, pieces});
    IRMapping row = rows.emitRowStart(e, at[0]), next;
    if (prefetches)
      next = rows.emitRowStart(e, min(at[0] + 1, numRows - 1));
    Expr begin = at[1] * pieceWidth, end = min(begin + pieceWidth, columns);
    Expr tail = end - columns % width * (end == columns).toIndex();

    auto emitVectors = [&](bool bypassesCache) {
      e.loop(begin, tail, width, [&](Expr column) {
        if (prefetches)
          rows.prefetchColumn(e, next, column);
        rows.emitColumns(e, row,
                         {column, width, /*isAligned=*/false, bypassesCache});
      });
    };
    if (bypasses.getConstant() != 0)
      e.when(bypasses, [&] { emitVectors(true); });
    e.when(~bypasses, [&] { emitVectors(false); });
    if ((columns % width).getConstant() != 0)
      e.loop(tail, end, 1,
             [&](Expr column) { rows.emitColumns(e, row, {column}); });
  };
  emitTasks(e, numRows * pieces, min(columns, pieceWidth) * cost,
            [&](Expr begin, Expr end) {
              e.loop(begin, end, 1, emitPiece);
              e.when(bypasses, [&] { finishBypassingStores(e); });
            });
}

namespace {
struct MapToTasks : tok::impl::MapToTasksPassBase<MapToTasks> {
  using Base::Base;

  void runOnOperation() override {
    FailureOr<Processor> processor =
        lookUpProcessor(cpu, getOperation().getLoc());
    if (failed(processor))
      return signalPassFailure();
    for (auto loop : collectBackwards<scf::ParallelOp>(getOperation())) {
      if (loop->hasAttr(kTasksAttrName))
        continue;
      FailureOr<RowLoop> rows = RowLoop::analyze(loop);
      if (failed(rows))
        return signalPassFailure();
      Emitter e(loop);
      mapToTasks(e, *rows, processor->vectorBytes);
      loop.erase();
    }
  }
};
} // namespace
