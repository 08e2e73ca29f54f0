//===- Schedules.h - The ops with a tuned CPU form --------------*- C++ -*-===//

#ifndef TOKIR_LIB_CODEGEN_CPU_SCHEDULES_H
#define TOKIR_LIB_CODEGEN_CPU_SCHEDULES_H

#include "Schedule.h"

namespace mlir::tok {

// Each returns the op's results, or builds nothing and returns none where the
// plain form should be used. `width` is the lanes in a vector of f32.

Exprs scheduleOnCPU(Emitter &e, GroupedTopKOp op, int64_t width);
Exprs scheduleOnCPU(Emitter &e, TopKOp op, int64_t width);
Exprs scheduleTrainingOnCPU(Emitter &e, Operation *op, int64_t width);

} // namespace mlir::tok

#endif // TOKIR_LIB_CODEGEN_CPU_SCHEDULES_H
