//===- Dispatch.h - The schedules of a dispatch plan ------------*- C++ -*-===//
//
// Both are counting sorts. A segment's tokens are cut into *pieces*, and each
// piece tallies its choices by expert. The running totals of the tallies tell a
// piece where its rows of each expert begin, and it then places its choices in
// order. So the result never depends on which worker comes first.
//
//===----------------------------------------------------------------------===//

#ifndef TOKIR_LIB_CODEGEN_SCHEDULES_DISPATCH_DISPATCH_H
#define TOKIR_LIB_CODEGEN_SCHEDULES_DISPATCH_DISPATCH_H

#include "Dialect/Tok/Utils/Dispatch.h"
#include "Schedules/Schedule.h"

namespace mlir::tok {

/// The buffers that a plan's kernels read and write. Each has one dimension.
struct PlanBuffers {
  Expr ids, sources, slots, offsets, counts;
};

/// A block's tallies of more experts would not fit in shared memory.
constexpr int64_t kMaxExpertsOnGPU = 2048;

void planOnCPU(Emitter &e, const PlanLayout &plan, const PlanBuffers &buffers);
void planOnGPU(Emitter &e, const PlanLayout &plan, const PlanBuffers &buffers);

} // namespace mlir::tok

#endif // TOKIR_LIB_CODEGEN_SCHEDULES_DISPATCH_DISPATCH_H
