//===- MapToTasks.cpp - The row-wise schedule for CPUs --------------------===//
//
// A task takes several short rows, or a piece of a long one. Along a row it
// works in vectors, which need no alignment, and then in single columns.
//
//===----------------------------------------------------------------------===//

#include "CPU/Tasks.h"
#include "Loops/RowLoop.h"
#include "PassDetail.h"
#include "Program.h"

namespace mlir::tok {
#define GEN_PASS_DEF_MAPTOTASKSPASS
#include "tokir/Codegen/Passes.h.inc"
} // namespace mlir::tok

using namespace mlir;
using namespace mlir::tok;

static void mapToTasks(Emitter &e, const RowLoop &rows, int64_t vectorBytes) {
  int64_t width = rows.getWidthByNarrowest(vectorBytes);
  Expr columns = rows.getNumColumns(e), cost = rows.estimateCost(e);
  Expr pieceWidth = max(kTaskCost / cost / width, 1) * width;
  Expr pieces = ceilDiv(columns, pieceWidth);

  auto emitPiece = [&](Expr piece) {
    Exprs at = e.delinearize(piece, {0, pieces});
    IRMapping row = rows.emitRowStart(e, at[0]);
    Expr begin = at[1] * pieceWidth, end = min(begin + pieceWidth, columns);
    Expr tail = end - columns % width * (end == columns).toIndex();
    e.loop(begin, tail, width,
           [&](Expr column) { rows.emitColumns(e, row, {column, width}); });
    if ((columns % width).getConstant() != 0)
      e.loop(tail, end, 1,
             [&](Expr column) { rows.emitColumns(e, row, {column}); });
  };
  emitTasks(e, rows.getNumRows(e) * pieces, min(columns, pieceWidth) * cost,
            [&](Expr begin, Expr end) { e.loop(begin, end, 1, emitPiece); });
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
