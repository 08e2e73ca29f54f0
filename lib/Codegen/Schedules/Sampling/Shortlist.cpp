//===- Shortlist.cpp - A draw from the best columns alone -----------------===//

#include "Schedules/Sampling/Shortlist.h"
#include "PassDetail.h"

using namespace mlir;
using namespace mlir::tok;

Shortlist::Shortlist(Scheduler &e, SampleOp op, Expr numRows,
                     function_ref<SampleRow(Expr)> readRow)
    : e(e), op(op), numRows(numRows), readRow(readRow),
      length(getFixedShortlist(op)) {
  // To learn whether each row has a top-k, the host would wait for a GPU.
  if (length == 0 && !e.machine.isGPU && needsOnlyTopK(op) &&
      op.getMaxTopK() <= kMaxShortlist)
    length = op.getMaxTopK().value_or(0);
  if (length == 0)
    return;
  best.emplace(e, numRows, length, getElementTypeOrSelf(op.getLogits()));
  lists = e.allocate({numRows, length}, e.getI64Type());
}

Expr Shortlist::servesAllRows() {
  if (getFixedShortlist(op) > 0)
    return e.i1(true);
  auto add = [&](Expr index, ArrayRef<Expr> sofar) -> Exprs {
    SampleRow row = readRow(index);
    return {sofar[0] &
            (row.hasTopK() | ~row.isLive() | row.getScorer().isGreedy())};
  };
  return e.loop(0, numRows, 1, e.i1(true), add)[0];
}

void Shortlist::add(const Slab &slab, function_ref<void(Expr, Expr)> finish) {
  best->add(slab, [&](Expr row, Expr rank, Expr candidate, Expr column) {
    e.store(select(candidate == kNoCandidate, candidate,
                   makeCandidate(getCandidateKey(candidate), column)),
            lists, {row, rank.toIndex()});
  });
  e.when(slab.isLast, [&] {
    e.forEachRow(numRows, e.index(length), [&](RowTeam &team, Expr row) {
      auto loadRank = [&](Expr rank) { return e.load(lists, {row, rank}); };
      team.once([&] { finish(row, readRow(row).drawFromBest(loadRank)); });
    });
  });
}
