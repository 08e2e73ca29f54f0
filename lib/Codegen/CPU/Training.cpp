//===- Training.cpp - The training ops on a CPU ---------------------------===//
//
// A team is one thread. It takes several vectors at a time, so that what is
// done once a piece, such as combining its lanes, costs little.
//
//===----------------------------------------------------------------------===//

#include "CPU/Schedules.h"
#include "CPU/Tasks.h"
#include "Training/Schedules.h"
#include "tokir/Support/RuntimeCalls.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::tok;

static constexpr int64_t kVectorsPerPiece = 8;

namespace {
class ThreadTeam : public RowTeam {
public:
  ThreadTeam(Emitter &e, int64_t lanes) : e(e), lanes(lanes) {}

  Exprs sweep(Value, Expr begin, Expr end, ArrayRef<Expr> initial,
              Step step) override {
    Exprs state(initial);
    for (int64_t width : {kVectorsPerPiece * lanes, lanes, int64_t{1}}) {
      Expr stop = end - (end - begin) % width;
      auto takePiece = [&](Expr position, ArrayRef<Expr> state) {
        auto prefetch = [&](Value buffer) {
          int64_t bytes = getStorageBytes(getElementTypeOrSelf(buffer));
          for (int64_t at = 0; at < width * bytes; at += kCacheLineBytes)
            e.prefetch(buffer, position + (kLookAheadBytes + at) / bytes);
        };
        return step({position, width, /*isAligned=*/false, prefetch}, state);
      };
      state = e.loop(begin, stop, width, state, takePiece);
      begin = stop;
    }
    return state;
  }

  Expr allReduce(Expr value, Combiner) override { return value; }
  void once(function_ref<void()> body) override { body(); }

private:
  Emitter &e;
  int64_t lanes;
};
} // namespace

Exprs tok::scheduleTrainingOnCPU(Emitter &e, Operation *op, int64_t width) {
  auto forEachRow = [&](Expr rows, Expr columns, RowBody body) {
    ThreadTeam team(e, width);
    emitTasks(e, rows, columns, [&](Expr begin, Expr end) {
      e.loop(begin, end, 1, [&](Expr row) { body(team, row); });
    });
  };
  return scheduleTraining(e, op, {sortByDigits, forEachRow});
}
