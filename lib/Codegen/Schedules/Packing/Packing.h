//===- Packing.h - The schedules of plans and padding -----------*- C++ -*-===//

#ifndef TOKIR_LIB_CODEGEN_SCHEDULES_PACKING_PACKING_H
#define TOKIR_LIB_CODEGEN_SCHEDULES_PACKING_PACKING_H

#include "Dialect/Tok/Utils/Packing.h"
#include "Schedules/Schedule.h"

namespace mlir::tok {

/// The buffer of a mask, viewed as the integers that store its elements, so
/// that it loads as vectors: an i1 is a byte in a buffer but a bit in a vector.
Value viewMaskAsStored(Emitter &e, Value mask);

Exprs scheduleOnCPU(Emitter &e, UnpadPlanOp op);

Exprs scheduleOnGPU(Scheduler &e, PadOp op);
Exprs scheduleOnGPU(Scheduler &e, UnpadPlanOp op);

} // namespace mlir::tok

#endif // TOKIR_LIB_CODEGEN_SCHEDULES_PACKING_PACKING_H
