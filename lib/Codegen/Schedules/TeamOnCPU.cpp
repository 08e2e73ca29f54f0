//===- TeamOnCPU.cpp - A thread for each row ------------------------------===//
//
// A team is one thread. It takes several vectors at a time, so that what is
// done once a piece, such as combining its lanes, costs little.
//
//===----------------------------------------------------------------------===//

#include "CPU/Tasks.h"
#include "Loops/RowLoop.h"
#include "Schedules/Team.h"
#include "Support/Tensors.h"
#include "tokir-c/ProgramABI.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::tok;

static constexpr int64_t kVectorsPerPiece = 8;

static void prefetchAhead(const Piece &piece, Value buffer) {
  Emitter &e = piece.position.getEmitter();
  int64_t bytes = getStorageBytes(getElementTypeOrSelf(buffer));
  for (int64_t at = 0; at < piece.width * bytes; at += kCacheLineBytes)
    e.prefetch(buffer, piece.position + (kLookAheadBytes + at) / bytes);
}

namespace {
class ThreadTeam : public RowTeam {
public:
  ThreadTeam(Emitter &e, int64_t lanes) : e(e), lanes(lanes) {}

  Exprs sweep(Value, Expr begin, Expr end, ArrayRef<Expr> initial,
              Step step) override {
    Exprs state(initial);
    for (int64_t width : {kVectorsPerPiece * lanes, lanes, int64_t{1}}) {
      Expr stop = end - (end - begin) % width;
      state = e.loop(begin, stop, width, state,
                     [&](Expr position, ArrayRef<Expr> state) {
                       return step(getPiece(position, width), state);
                     });
      begin = stop;
    }
    return state;
  }

  void fill(Value buffer, Expr begin, Expr end, Producer body) override {
    int64_t bytes = getStorageBytes(getElementTypeOrSelf(buffer));
    int64_t width = kVectorsPerPiece * lanes;
    int64_t alignment = TOKIR_TENSOR_ALIGNMENT / bytes;
    Expr first = min(ceilDiv(begin, alignment) * alignment, end);
    Expr isLarge = e.dim(buffer, 0) * bytes > kMaxCachedBytes;
    Expr stop = select(isLarge, end - (end - first) % width, begin);
    e.loop(begin, min(first, stop), 1, [&](Expr position) {
      e.store(body(getPiece(position, 1)), buffer, position);
    });
    e.loop(first, stop, width, [&](Expr position) {
      bypassCache(
          e.storeVector(body(getPiece(position, width)), buffer, position));
    });
    hasBypassedCache = true;
    rewrite(buffer, stop, end, body);
  }

  /// Must end the task.
  void finish() {
    if (hasBypassedCache)
      finishBypassingStores(e);
  }

  Expr allReduce(Expr value, Combiner) override { return value; }
  void once(function_ref<void()> body) override { body(); }

private:
  static Piece getPiece(Expr position, int64_t width) {
    return {position, width, /*isAligned=*/false, prefetchAhead};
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
