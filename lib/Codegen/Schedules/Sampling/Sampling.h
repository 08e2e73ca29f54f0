//===- Sampling.h - The schedules of the sampling ops -----------*- C++ -*-===//

#ifndef TOKIR_LIB_CODEGEN_SCHEDULES_SAMPLING_SAMPLING_H
#define TOKIR_LIB_CODEGEN_SCHEDULES_SAMPLING_SAMPLING_H

#include "Schedules/Schedule.h"

namespace mlir::tok {

/// For `tok.penalize` and `tok.logit_bias`.
Exprs scheduleListEdit(Scheduler &e, VocabOpInterface op);

} // namespace mlir::tok

#endif // TOKIR_LIB_CODEGEN_SCHEDULES_SAMPLING_SAMPLING_H
