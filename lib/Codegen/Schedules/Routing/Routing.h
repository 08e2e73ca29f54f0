//===- Routing.h - The router's schedules -----------------------*- C++ -*-===//

#ifndef TOKIR_LIB_CODEGEN_SCHEDULES_ROUTING_ROUTING_H
#define TOKIR_LIB_CODEGEN_SCHEDULES_ROUTING_ROUTING_H

#include "Dialect/Tok/Utils/Routing.h"
#include "Schedules/Schedule.h"
#include "Schedules/SelectionResults.h"

namespace mlir::tok {

bool fitsOnCPU(GroupedTopKOp op);
bool fitsOnGPU(GroupedTopKOp op);

Exprs scheduleOnCPU(Emitter &e, GroupedTopKOp op, int64_t width);
Exprs scheduleOnGPU(Emitter &e, GroupedTopKOp op);

} // namespace mlir::tok

#endif // TOKIR_LIB_CODEGEN_SCHEDULES_ROUTING_ROUTING_H
