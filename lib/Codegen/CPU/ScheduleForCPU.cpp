//===- ScheduleForCPU.cpp - Applies the tuned CPU schedules ---------------===//

#include "CPU/Schedules.h"
#include "CPU/Tasks.h"
#include "PassDetail.h"

#include "llvm/ADT/TypeSwitch.h"

namespace mlir::tok {
#define GEN_PASS_DEF_SCHEDULEFORCPUPASS
#include "tokir/Codegen/Passes.h.inc"
} // namespace mlir::tok

using namespace mlir;
using namespace mlir::tok;

namespace {
struct ScheduleForCPU : tok::impl::ScheduleForCPUPassBase<ScheduleForCPU> {
  using Base::Base;

  void runOnOperation() override {
    FailureOr<Processor> processor =
        lookUpProcessor(cpu, getOperation().getLoc());
    if (failed(processor))
      return signalPassFailure();
    int64_t width = processor->vectorBytes / sizeof(float);
    for (Operation *op : collect<ShapeConstrainedOpInterface>(getOperation())) {
      Emitter e(op);
      replaceWithSchedule(e, op,
                          TypeSwitch<Operation *, Exprs>(op)
                              .Case<GroupedTopKOp, TopKOp>([&](auto op) {
                                return scheduleOnCPU(e, op, width);
                              })
                              .Default([&](Operation *op) {
                                return scheduleTrainingOnCPU(e, op, width);
                              }));
    }
  }
};
} // namespace
