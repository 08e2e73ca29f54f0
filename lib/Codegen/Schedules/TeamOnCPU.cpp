//===- TeamOnCPU.cpp - A thread for each row ------------------------------===//
//
// A team is one thread. It takes several vectors at a time, so that what is
// done once a piece, such as combining its lanes, costs little.
//
//===----------------------------------------------------------------------===//

#include "CPU/Tasks.h"
#include "Loops/Vectorizer.h"
#include "Schedules/Team.h"
#include "Support/Tensors.h"
#include "tokir-c/ProgramABI.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::tok;

static constexpr int64_t kVectorsPerPiece = 8;

namespace {
class ThreadTeam : public RowTeam {
public:
  ThreadTeam(Emitter &e, int64_t lanes) : e(e), lanes(lanes) {}

  Exprs sweep(Row row, Expr begin, Expr end, ArrayRef<Expr> initial,
              Step step) override {
    Exprs state(initial);
    for (int64_t width : {kVectorsPerPiece * lanes, lanes, int64_t{1}}) {
      Expr stop = end - (end - begin) % width;
      if ((stop - begin).getConstant() == 0)
        continue;
      state = e.loop(begin, stop, width, state,
                     [&](Expr column, ArrayRef<Expr> state) {
                       return step(getPiece(row, column, width), state);
                     });
      begin = stop;
    }
    return state;
  }

  Exprs share(Expr count, ArrayRef<Expr> initial,
              function_ref<Exprs(Expr, ArrayRef<Expr>)> step) override {
    return e.loop(0, count, 1, initial, step);
  }

  void fill(Value buffer, Row row, Expr begin, Expr end,
            Producer body) override {
    int64_t bytes = getStorageBytes(getElementTypeOrSelf(buffer));
    Expr isLarge = e.dim(buffer, 0) * bytes > kMaxCachedBytes;
    if (isLarge.getConstant() == 0)
      return rewrite(buffer, row, begin, end, body);
    int64_t width = kVectorsPerPiece * lanes;
    Expr first = min(begin + (-(row.getStart() + begin) &
                              (TOKIR_TENSOR_ALIGNMENT / bytes - 1)),
                     end);
    Expr stop = select(isLarge, end - (end - first) % width, begin);
    e.loop(begin, min(first, stop), 1, [&](Expr column) {
      Piece piece = getPiece(row, column, 1);
      piece.store(body(piece), buffer);
    });
    e.loop(first, stop, width, [&](Expr column) {
      Piece piece = getPiece(row, column, width);
      bypassCache(storeColumns(body(piece), buffer, piece.getPosition(),
                               /*isAligned=*/false));
    });
    hasBypassedCache = true;
    rewrite(buffer, row, stop, end, body);
  }

  /// Must end the task.
  void finish() {
    if (hasBypassedCache)
      finishBypassingStores(e);
  }

  Exprs allMerge(ArrayRef<Expr> state, Merge) override { return Exprs(state); }
  void once(function_ref<void()> body) override { body(); }

private:
  static Piece getPiece(Row row, Expr column, int64_t width) {
    Piece piece{row, column, width};
    piece.looksAhead = width > 1;
    return piece;
  }

  Emitter &e;
  int64_t lanes;
  bool hasBypassedCache = false;
};
} // namespace

void tok::giveRowsToThreads(Emitter &e, int64_t lanes, Expr rows, Expr columns,
                            RowBody body) {
  ThreadTeam team(e, lanes);
  emitTasks(e, rows, columns, [&](Expr begin, Expr end) {
    e.loop(begin, end, 1, [&](Expr row) { body(team, row); });
    team.finish();
  });
}
