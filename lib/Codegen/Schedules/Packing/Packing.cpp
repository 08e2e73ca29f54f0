//===- Packing.cpp - The schedules of plans and padding -------------------===//

#include "Schedules/Packing/Packing.h"
#include "Host/RuntimeCalls.h"
#include "Schedules/Schedule.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::tok;

static bool acceptsPlan(UnpadPlanOp op, const Machine &machine) {
  return machine.isGPU &&
         getRuntimeElementType(getElementTypeOrSelf(op.getMask()));
}

static bool acceptsPad(PadOp, const Machine &machine) { return machine.isGPU; }

template <typename OpT>
static Exprs schedule(Scheduler &e, OpT op) {
  return scheduleOnGPU(e, op);
}

void tok::registerPackingSchedules(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, TokDialect *) {
    attachSchedule<UnpadPlanOp, schedule<UnpadPlanOp>, acceptsPlan>(context);
    attachSchedule<PadOp, schedule<PadOp>, acceptsPad>(context);
  });
}
