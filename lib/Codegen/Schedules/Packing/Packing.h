//===- Packing.h - The schedules of plans and padding -----------*- C++ -*-===//

#ifndef TOKIR_LIB_CODEGEN_SCHEDULES_PACKING_PACKING_H
#define TOKIR_LIB_CODEGEN_SCHEDULES_PACKING_PACKING_H

#include "Dialect/Tok/Utils/Packing.h"

namespace mlir::tok {

Exprs scheduleOnCPU(Emitter &e, UnpadPlanOp op);

Exprs scheduleOnGPU(Emitter &e, PadOp op);
Exprs scheduleOnGPU(Emitter &e, UnpadPlanOp op);

} // namespace mlir::tok

#endif // TOKIR_LIB_CODEGEN_SCHEDULES_PACKING_PACKING_H
