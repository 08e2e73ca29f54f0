//===- DispatchPlanOnCPU.cpp - A dispatch plan on a CPU -------------------===//

#include "CPU/Tasks.h"
#include "Schedules/Dispatch/Dispatch.h"

using namespace mlir;
using namespace mlir::tok;

/// About so many choices make a piece. With fewer, the threads would lose more
/// by writing to each other's cache lines than they gain.
static constexpr int64_t kPieceChoices = kTaskCost;
static constexpr int64_t kMaxUnrolledChoices = 16;

namespace {
class CountingSort {
public:
  CountingSort(Emitter &e, const PlanLayout &plan, const PlanBuffers &buffers)
      : e(e), plan(plan), buffers(buffers),
        pieceTokens(llvm::divideCeilSigned(
            std::max(kPieceChoices, plan.experts), plan.choices)),
        pieces(max(ceilDiv(plan.tokens, pieceTokens), 1)),
        // The threads' tallies share no cache line.
        tallies(e.allocate({plan.segments, pieces,
                            plan.experts + kCacheLineBytes / sizeof(int32_t)},
                           e.getI32Type())) {}

  void emit() {
    forEachPiece([&](Expr segment, Expr piece) { tally(segment, piece); });
    emitTasks(e, e.index(plan.segments), pieces * plan.experts,
              [&](Expr begin, Expr end) {
                e.loop(begin, end, 1, [&](Expr segment) { scan(segment); });
              });
    forEachPiece([&](Expr segment, Expr piece) { place(segment, piece); });
  }

private:
  void forEachPiece(function_ref<void(Expr segment, Expr piece)> body) {
    Expr cost = min(plan.tokens, pieceTokens) * plan.choices;
    emitTasks(e, pieces * plan.segments, cost, [&](Expr begin, Expr end) {
      e.loop(begin, end, 1,
             [&](Expr index) { body(index / pieces, index % pieces); });
    });
  }

  void forEachChoice(Expr segment, Expr piece,
                     function_ref<void(Expr token, Expr position)> body) {
    Expr first = segment * plan.tokens;
    Expr end = first + min((piece + 1) * pieceTokens, plan.tokens);
    e.loop(first + piece * pieceTokens, end, 1, [&](Expr token) {
      auto visit = [&](Expr k) { body(token, token * plan.choices + k); };
      if (plan.choices > kMaxUnrolledChoices)
        return e.loop(0, plan.choices, 1, visit);
      llvm::for_each(llvm::seq(plan.choices), visit);
    });
  }

  void tally(Expr segment, Expr piece) {
    e.loop(0, plan.experts, 1,
           [&](Expr expert) { e.store(0, tallies, {segment, piece, expert}); });
    forEachChoice(segment, piece, [&](Expr, Expr position) {
      ChosenExpert expert = plan.decode(e.load(buffers.ids, position));
      Exprs at = {segment, piece, expert.index};
      e.when(expert.isLive,
             [&] { e.store(e.load(tallies, at) + 1, tallies, at); });
    });
  }

  void writeFillers(Expr segment, Expr begin, Expr end) {
    e.loop(begin.toIndex(), end.toIndex(), 1, [&](Expr row) {
      e.store(-1, buffers.sources, segment * plan.rows + row);
    });
  }

  /// Turns each tally into the piece's first row for that expert.
  void scan(Expr segment) {
    Expr firstOffset = segment * (plan.experts + 1);
    auto layOut = [&](Expr expert, ArrayRef<Expr> state) -> Exprs {
      Expr start = state[0];
      auto advance = [&](Expr piece, ArrayRef<Expr> count) -> Exprs {
        Expr own = e.load(tallies, {segment, piece, expert});
        e.store(start + count[0], tallies, {segment, piece, expert});
        return {count[0] + own};
      };
      Expr count =
          plan.getKept(expert, e.loop(0, pieces, 1, e.i32(0), advance)[0]);
      Expr end = start + plan.getRoom(count);
      e.store(start, buffers.offsets, firstOffset + expert);
      e.store(count, buffers.counts, segment * plan.experts + expert);
      writeFillers(segment, start + count, end);
      return {end};
    };
    Expr end = e.loop(0, plan.experts, 1, e.i32(0), layOut)[0];
    e.store(end, buffers.offsets, firstOffset + plan.experts);
    writeFillers(segment, end, plan.rows);
  }

  void place(Expr segment, Expr piece) {
    forEachChoice(segment, piece, [&](Expr token, Expr position) {
      // The tally has reported the bad ids.
      Expr expert = e.load(buffers.ids, position).toIndex();
      auto takeRow = [&] {
        Expr row = e.load(tallies, {segment, piece, expert});
        auto write = [&] {
          e.store(row + 1, tallies, {segment, piece, expert});
          e.store(plan.getSource(token), buffers.sources,
                  segment * plan.rows + row.toIndex());
          return plan.getSlot(segment, row);
        };
        return e.whenElse(plan.isKept(expert, row), write, e.i32(-1));
      };
      e.store(e.whenElse(inRange(expert, plan.experts), takeRow, e.i32(-1)),
              buffers.slots, position);
    });
  }

  Emitter &e;
  const PlanLayout &plan;
  const PlanBuffers &buffers;
  int64_t pieceTokens;
  /// The pieces of one segment.
  Expr pieces;
  Expr tallies;
};
} // namespace

void tok::planOnCPU(Emitter &e, const PlanLayout &plan,
                    const PlanBuffers &buffers) {
  CountingSort(e, plan, buffers).emit();
}
