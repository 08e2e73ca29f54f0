//===- Dispatch.cpp - The schedules of plans and gradients ----------------===//

#include "Schedules/Dispatch/Dispatch.h"
#include "Support/Tensors.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::tok;

static bool fitsSharedMemory(DispatchPlanOp op, const Machine &machine) {
  return !machine.isGPU || op.getNumExperts() <= kMaxExpertsOnGPU ||
         fallBack(op, "it has more experts than the tuned one can hold");
}

static Exprs scheduleDispatchPlan(Scheduler &e, DispatchPlanOp op) {
  PlanLayout plan(e, op);
  auto allocate = [&](ArrayRef<Expr> sizes) {
    return e.allocate(sizes, e.getI32Type());
  };
  Expr slots = allocate(e.dims(op.getIds()));
  PlanBuffers buffers{e.flatten(e.toBuffer(op.getIds())),
                      allocate(plan.rows * plan.segments), e.flatten(slots),
                      allocate({(plan.experts + 1) * plan.segments}),
                      allocate({plan.experts * plan.segments})};
  (e.machine.isGPU ? planOnGPU : planOnCPU)(e, plan, buffers);
  return {e.toTensor(buffers.sources), e.toTensor(slots),
          e.toTensor(buffers.offsets), e.toTensor(buffers.counts)};
}

/// A team for each slot multiplies its row with its token's gradient.
static Expr buildWeightsGrad(Scheduler &e, CombineGradOp op) {
  RowFinder finder(e, op);
  Type type = getElementTypeOrSelf(op.getWeights());
  Expr grad = e.flatten(e.toBuffer(op.getGrad())),
       rows = e.flatten(e.toBuffer(op.getRows())),
       slots = e.flatten(e.toBuffer(op.getSlots()));
  Exprs sizes = e.dims(op.getSlots());
  Expr result = e.allocate(sizes, type), output = e.flatten(result);
  Expr width = e.dim(op.getRows(), 1);
  int64_t bytes = getStorageBytes(grad.getElementType());

  e.forEachRow(e.product(sizes), width, [&](RowTeam &team, Expr choice) {
    Expr token = choice / op.getNumChoices();
    RowFinder::Found found = finder.find(token, e.load(slots, choice));
    auto plus = [](Expr lhs, Expr rhs) { return lhs + rhs; };
    auto add = [&](Piece piece, ArrayRef<Expr> sum) -> Exprs {
      Piece ofToken = piece;
      ofToken.row.index = token;
      // Rows of an odd width start at different places in a vector.
      ofToken.isAligned &= (width % piece.width).getConstant() == 0;
      Expr products = piece.load(rows).toF32() * ofToken.load(grad).toF32();
      return {sum[0] + combineLanes(products, plus)};
    };
    Row row{select(found.isLive, found.row, 0), width, bytes};
    Expr end = select(found.isLive, width, 0);
    Expr sum = team.allReduce(
        team.sweep(row, e.index(0), end, e.f32(0), add)[0], plus);
    team.once([&] { e.store(sum.to(type), output, choice); });
  });
  return e.toTensor(result);
}

static void scheduleCombineGrad(Scheduler &e, CombineGradOp op) {
  if (!op.getGradRows().use_empty())
    e.replace(op.getGradRows(),
              Value(buildRowsGrad(e, op, getSort(e.machine))));
  if (!op.getGradWeights().use_empty())
    e.replace(op.getGradWeights(), Value(buildWeightsGrad(e, op)));
}

void tok::registerDispatchSchedules(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, TokDialect *) {
    attachSchedule<DispatchPlanOp, scheduleDispatchPlan, fitsSharedMemory>(
        context);
    attachSchedule<CombineGradOp, scheduleCombineGrad>(context);
  });
}
