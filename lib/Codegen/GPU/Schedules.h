//===- Schedules.h - The ops with a tuned GPU form --------------*- C++ -*-===//

#ifndef TOKIR_LIB_CODEGEN_GPU_SCHEDULES_H
#define TOKIR_LIB_CODEGEN_GPU_SCHEDULES_H

#include "Schedule.h"

namespace mlir::tok {

// Each returns the op's results, or builds nothing and returns none where the
// plain form should be used.

Exprs scheduleOnGPU(Emitter &e, GroupedTopKOp op);
Exprs scheduleOnGPU(Emitter &e, PadOp op);
Exprs scheduleOnGPU(Emitter &e, TopKOp op);
Exprs scheduleOnGPU(Emitter &e, UnpadPlanOp op);
Exprs scheduleTrainingOnGPU(Emitter &e, Operation *op);

} // namespace mlir::tok

#endif // TOKIR_LIB_CODEGEN_GPU_SCHEDULES_H
