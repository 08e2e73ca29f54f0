//===- Routing.cpp - The router's schedules -------------------------------===//

#include "Schedules/Routing/Routing.h"
#include "Schedules/Logits/RowSums.h"

using namespace mlir;
using namespace mlir::tok;

static bool fits(GroupedTopKOp op, const Machine &machine) {
  return (machine.isGPU ? fitsOnGPU(op) : fitsOnCPU(op)) ||
         fallBack(op, "it has more experts or groups, or a greater 'top_k', "
                      "than the tuned one can hold");
}

static void scheduleRouter(Scheduler &e, GroupedTopKOp op) {
  Fusion fusion(e, op);
  fusion.addConsumers(Fusion::Extent::Columns);
  fusion.addProducers(op.getLogits());
  fusion.startKernel();
  RowSource logits(fusion, op.getLogits());
  Epilogue results(fusion);
  Expr bias = op.getBias() ? e.toBuffer(op.getBias()) : Expr();
  (e.machine.isGPU ? routeOnGPU : routeOnCPU)(e, {op, logits, bias, results});
  results.finish();
}

/// On a GPU, a gradient with no reduction goes the way of any row-wise op.
static bool acceptsGrad(GroupedTopKGradOp op, const Machine &machine) {
  return !machine.isGPU || op.getScoring() == Scoring::Softmax;
}

static Exprs scheduleRouterGrad(Scheduler &e, GroupedTopKGradOp op) {
  if (op.getScoring() != Scoring::Softmax)
    return scatterRouterGrad(e, op);
  Fusion fusion(e, op);
  fusion.startKernel();
  RowSource logits(fusion, op.getLogits());
  Exprs tokens = fusion.getSizes(op.getLogits());
  Expr experts = tokens.pop_back_val();
  Expr peaks = e.allocate(tokens, e.getF32Type()),
       totals = e.allocate(tokens, e.getF32Type());
  e.forEachRow(logits.getNumRows(), experts, [&](RowTeam &team, Expr row) {
    LogitSums sums =
        sumLogits(team, {logits, row}, e.index(0), experts, Gaps::None);
    team.once([&] {
      e.store(sums.peak, peaks, e.delinearize(row, tokens));
      e.store(sums.total, totals, e.delinearize(row, tokens));
    });
  });
  return {buildRouterGrad(e, op, {e.toTensor(peaks), e.toTensor(totals)})};
}

void tok::registerRoutingSchedules(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, TokDialect *) {
    attachSchedule<GroupedTopKOp, scheduleRouter, fits>(context);
    attachSchedule<GroupedTopKGradOp, scheduleRouterGrad, acceptsGrad>(context);
  });
}
