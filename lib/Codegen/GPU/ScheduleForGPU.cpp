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
    for (Operation *op : collect<Operation *>(getOperation())) {
      // Kernels are named after the locations of what ends up in them.
      if (isa<ShapeConstrainedOpInterface>(op))
        op->setLoc(NameLoc::get(op->getName().getIdentifier(), op->getLoc()));
      TypeSwitch<Operation *>(op)
          .Case<GroupedTopKOp, PadOp, TopKOp, UnpadPlanOp>([&](auto op) {
            Emitter e(op);
            replaceWithSchedule(e, op, scheduleOnGPU(e, op));
          });
    }
  }
};
} // namespace
