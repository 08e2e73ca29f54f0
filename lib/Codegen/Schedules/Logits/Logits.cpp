//===- Logits.cpp - The schedules of top-k and the loss -------------------===//

#include "Schedules/Logits/Logits.h"
#include "PassDetail.h"
#include "Schedules/Slabs.h"

using namespace mlir;
using namespace mlir::tok;

static void search(Scheduler &e, const TopKSearch &search) {
  if (e.machine.isGPU)
    return searchOnGPU(e, search);
  if (search.k <= kMaxTournamentRounds)
    return searchByTournament(e, search);
  searchBySorting(e, search);
}

TopKOfSlabs::TopKOfSlabs(Scheduler &e, Expr rows, int64_t k, Type type)
    : e(e), k(k), type(type),
      origins(e.allocate({2, rows, k}, e.getI32Type())) {}

/// Each slab is searched together with the winners so far. Those stand before
/// it, best first, so ties fall as in the whole row.
void TopKOfSlabs::add(const Slab &slab,
                      function_ref<void(Expr, Expr, Expr, Expr)> finish) const {
  Expr half = slab.index & 1;
  auto output = [&](Expr row, Expr rank, Expr candidate) {
    Expr position = getCandidatePosition(candidate).toIndex();
    Expr column = (position - slab.offset + slab.first).toI32();
    if (slab.isFirst.getConstant().value_or(0) == 0)
      column = e.whenElse(
          position < slab.offset,
          [&] { return e.load(origins, {1 - half, row, position}); }, column);
    e.choose(
        slab.isLast, [&] { finish(row, rank, candidate, column); },
        [&] {
          slab.carry(getTopKValue(candidate).to(type), row, rank);
          e.store(column, origins, {half, row, rank.toIndex()});
        });
  };
  search(e, {slab.rows, slab.offset + slab.count, k, output});
}

static void scheduleTopK(Scheduler &e, TopKOp op) {
  Fusion fusion(e, op);
  fusion.addConsumers(Fusion::Extent::Columns);
  Value logits = fusion.addLeadingColumns(op.getInput());
  fusion.startKernel();
  Exprs sizes = fusion.getSizes(op.getInput());
  VocabWindow window(e, op, sizes.pop_back_val());
  Epilogue epilogue(fusion);
  Type type = getElementTypeOrSelf(logits);
  TopKOfSlabs best(e, e.product(sizes), op.getK(), type);
  auto finish = [&](Expr row, Expr rank, Expr candidate, Expr column) {
    Expr index =
        select(candidate == kNoCandidate, -1, column + window.offset.toI32());
    epilogue.store(row, rank, {getTopKValue(candidate).to(type), index});
  };
  forEachSlab(fusion, logits, window.realCount, op.getK(),
              [&](const Slab &slab) { best.add(slab, finish); });
  epilogue.finish();
}

void tok::registerLogitsSchedules(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, TokDialect *) {
    attachSchedule<TopKOp, scheduleTopK>(context);
    attachSchedule<CrossEntropyOp, scheduleLoss>(context);
    attachSchedule<CrossEntropyGradOp, scheduleLossGrad>(context);
    attachSchedule<LogProbsOp, scheduleLogProbs>(context);
    attachSchedule<LogProbsGradOp, scheduleLogProbsGrad>(context);
  });
}
