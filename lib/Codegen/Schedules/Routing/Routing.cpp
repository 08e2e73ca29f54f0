//===- Routing.cpp - The router's schedules -------------------------------===//

#include "Schedules/Routing/Routing.h"
#include "Schedules/Logits/Logits.h"

using namespace mlir;
using namespace mlir::tok;

static bool fits(GroupedTopKOp op, const Machine &machine) {
  return machine.isGPU ? fitsOnGPU(op) : fitsOnCPU(op);
}

static Exprs scheduleRouter(Scheduler &e, GroupedTopKOp op) {
  return e.machine.isGPU ? scheduleOnGPU(e, op)
                         : scheduleOnCPU(e, op, e.machine.lanes);
}

/// Only a softmax has a reduction. The rest goes the way of any row-wise op.
static bool hasReduction(GroupedTopKGradOp op, const Machine &) {
  return op.getScoring() == Scoring::Softmax;
}

static Exprs scheduleRouterGrad(Scheduler &e, GroupedTopKGradOp op) {
  TokenRows rows(e, op.getLogits());
  Expr logits = e.flatten(e.toBuffer(op.getLogits()));
  Expr peaks = rows.allocatePerToken(), totals = rows.allocatePerToken();
  e.forEachRow(rows.count, rows.pitch, [&](RowTeam &team, Expr row) {
    LogitSums sums = sumLogits(e, team, logits, row * rows.pitch,
                               (row + 1) * rows.pitch, /*needsGaps=*/false);
    team.once([&] {
      e.store(sums.peak, peaks, rows.locate(row));
      e.store(sums.total, totals, rows.locate(row));
    });
  });
  return {buildRouterGrad(e, op, {e.toTensor(peaks), e.toTensor(totals)})};
}

void tok::registerRoutingSchedules(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, TokDialect *) {
    attachSchedule<GroupedTopKOp, scheduleRouter, fits>(context);
    attachSchedule<GroupedTopKGradOp, scheduleRouterGrad, hasReduction>(
        context);
  });
}
