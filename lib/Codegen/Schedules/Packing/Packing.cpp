//===- Packing.cpp - The schedules of plans and padding -------------------===//

#include "Schedules/Packing/Packing.h"
#include "Host/RuntimeCalls.h"
#include "Support/Tensors.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::tok;

Value tok::viewMaskAsStored(Emitter &e, Value mask) {
  auto type = cast<MemRefType>(mask.getType());
  Type stored = e.getIntegerType(8 * getStorageBytes(type.getElementType()));
  return e.reinterpret(mask, type.clone(stored));
}

static bool acceptsPlan(UnpadPlanOp op, const Machine &) {
  return getRuntimeElementType(getElementTypeOrSelf(op.getMask())).has_value();
}

static Exprs schedulePlan(Scheduler &e, UnpadPlanOp op) {
  return e.machine.isGPU ? scheduleOnGPU(e, op) : scheduleOnCPU(e, op);
}

static bool acceptsPad(PadOp, const Machine &machine) { return machine.isGPU; }

static Exprs schedulePad(Scheduler &e, PadOp op) {
  return scheduleOnGPU(e, op);
}

void tok::registerPackingSchedules(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, TokDialect *) {
    attachSchedule<UnpadPlanOp, schedulePlan, acceptsPlan>(context);
    attachSchedule<PadOp, schedulePad, acceptsPad>(context);
  });
}
