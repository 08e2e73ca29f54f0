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

/// Each slab is searched together with the winners so far. Those stand before
/// it, best first, so ties fall as in the whole row.
static void scheduleTopK(Scheduler &e, TopKOp op) {
  Fusion fusion(e, op);
  fusion.addConsumers(Fusion::Extent::Columns);
  Value logits = fusion.addLeadingColumns(op.getInput());
  fusion.startKernel();
  Exprs sizes = fusion.getSizes(op.getInput());
  VocabWindow window(e, op, sizes.pop_back_val());
  Epilogue epilogue(fusion);
  int64_t k = op.getK();
  // The winners' columns: one slab reads a half, and writes the other.
  Expr origins = e.allocate({2, e.product(sizes), k}, e.getI32Type());

  forEachSlab(fusion, logits, window.realCount, k, [&](const Slab &slab) {
    Expr half = slab.index & 1;
    auto output = [&](Expr row, Expr rank, Expr candidate) {
      Expr position = getCandidatePosition(candidate).toIndex();
      Expr column = (position - slab.offset + slab.first).toI32();
      if (slab.isFirst.getConstant().value_or(0) == 0)
        column = e.whenElse(
            position < slab.offset,
            [&] { return e.load(origins, {1 - half, row, position}); }, column);
      Expr value = getTopKValue(op, candidate);
      auto finish = [&] {
        Expr index = select(candidate == kNoCandidate, -1,
                            column + window.offset.toI32());
        epilogue.store(row, rank, {value, index});
      };
      e.choose(slab.isLast, finish, [&] {
        slab.carry(value, row, rank);
        e.store(column, origins, {half, row, rank.toIndex()});
      });
    };
    search(e, {slab.rows, slab.offset + slab.count, k, output});
  });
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
