//===- MapToTasks.cpp - The row-wise schedule for CPUs --------------------===//
//
// A task takes several short rows, or a piece of a long one. Along a row it
// works in vectors, which need no alignment, and then in single columns. The
// hardware cannot foresee the row that an id will pick, so each long row
// prefetches the next one's.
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
/// In a row of no more vectors, the work that starts it outweighs its loads.
static constexpr int64_t kMaxShortRowVectors = 2;
/// Fewer guards fit the registers, and more would double a long compile time.
static constexpr size_t kMinSpecializedGuards = 4, kMaxSpecializedGuards = 16;

static Expr shouldBypassCache(Emitter &e, const RowLoop &rows, int64_t width) {
  int64_t bytes = rows.getStreamedResultBytes();
  int64_t alignedWidth = rows.getWidthByNarrowest(TOKIR_TENSOR_ALIGNMENT);
  if (bytes == 0 || width <= alignedWidth)
    return e.i1(false);
  Expr total = rows.getNumRows(e) * rows.getNumColumns(e) * bytes;
  return (total > kMaxCachedBytes) & rows.areRowsAligned(e, alignedWidth);
}

/// A sum of several guarded rows keeps them all in registers, which run out. So
/// the usual case, in which every guard holds, gets code without the branches.
static void specializeOnGuards(Emitter &e, const RowLoop &rows,
                               const IRMapping &row,
                               function_ref<void(const IRMapping &)> emit) {
  SmallVector<Value> guards = rows.getRowGuards();
  if (guards.size() < kMinSpecializedGuards ||
      guards.size() > kMaxSpecializedGuards)
    return emit(row);
  IRMapping unguarded = row;
  Expr allHold = e.i1(true);
  for (Value guard : guards) {
    allHold = allHold & e(row.lookup(guard));
    unguarded.map(guard, Value(e.i1(true)));
  }
  e.when(allHold, [&] { emit(unguarded); });
  e.when(~allHold, [&] { emit(row); });
}

static void mapToTasks(Emitter &e, const RowLoop &rows, int64_t vectorBytes) {
  int64_t width = rows.getWidthByNarrowest(vectorBytes);
  Expr numRows = rows.getNumRows(e), columns = rows.getNumColumns(e);
  Expr cost = rows.estimateCost(e),
       bypasses = shouldBypassCache(e, rows, width);
  Expr pieceWidth = max(kTaskCost / cost / width, 1) * width;
  Expr pieces = ceilDiv(columns, pieceWidth);
  // The processor itself runs several short rows ahead.
  std::optional<int64_t> length = columns.getConstant();
  bool isShort = length && *length <= kMaxShortRowVectors * width;
  bool prefetches = width > 1 && !isShort && rows.startsWithLoads() &&
                    rows.getStreamLoads().size() <= kMaxPrefetchedStreams;

  auto emitPiece = [&](Expr piece, bool bypassesCache) {
    Exprs at = e.delinearize(piece, {0, pieces});
    IRMapping row = rows.emitRowStart(e, at[0]), next;
    if (prefetches)
      next = rows.emitRowStart(e, min(at[0] + 1, numRows - 1));
    Expr begin = at[1] * pieceWidth, end = min(begin + pieceWidth, columns);
    Expr tail = end - columns % width * (end == columns).toIndex();

    auto emitVectors = [&](const IRMapping &start) {
      e.loop(begin, tail, width, [&](Expr column) {
        if (prefetches)
          rows.prefetchColumn(e, next, column);
        rows.emitColumns(e, start,
                         {column, width, /*isAligned=*/false, bypassesCache});
      });
    };
    specializeOnGuards(e, rows, row, emitVectors);
    if ((columns % width).getConstant() != 0)
      e.loop(tail, end, 1,
             [&](Expr column) { rows.emitColumns(e, row, {column}); });
  };
  // Choosing for each row would keep all that its start computes in registers.
  auto emitTask = [&](Expr begin, Expr end) {
    if (bypasses.getConstant() != 0)
      e.when(bypasses, [&] {
        e.loop(begin, end, 1, [&](Expr piece) { emitPiece(piece, true); });
        finishBypassingStores(e);
      });
    e.when(~bypasses, [&] {
      e.loop(begin, end, 1, [&](Expr piece) { emitPiece(piece, false); });
    });
  };
  emitTasks(e, numRows * pieces, min(columns, pieceWidth) * cost, emitTask);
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
