//===- ScheduleForGPU.cpp - Applies the tuned GPU schedules ---------------===//

#include "GPU/Schedules.h"
#include "PassDetail.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::tok {
#define GEN_PASS_DEF_SCHEDULEFORGPUPASS
#include "tokir/Codegen/Passes.h.inc"
} // namespace mlir::tok

using namespace mlir;
using namespace mlir::tok;

namespace {
struct ScheduleForGPU : tok::impl::ScheduleForGPUPassBase<ScheduleForGPU> {
  void runOnOperation() override {
    for (Operation *op : collect<ShapeConstrainedOpInterface>(getOperation())) {
      // Kernels are named after the locations of what ends up in them.
      op->setLoc(NameLoc::get(op->getName().getIdentifier(), op->getLoc()));
      Emitter e(op);
      replaceWithSchedule(e, op,
                          TypeSwitch<Operation *, Exprs>(op)
                              .Case<GroupedTopKOp, PadOp, TopKOp, UnpadPlanOp>(
                                  [&](auto op) { return scheduleOnGPU(e, op); })
                              .Default([&](Operation *op) {
                                return scheduleTrainingOnGPU(e, op);
                              }));
    }
  }
};
} // namespace
