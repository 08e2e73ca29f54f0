//===- Schedule.cpp - Applies the tuned schedules -------------------------===//

#include "Schedules/Schedule.h"
#include "CPU/Tasks.h"
#include "PassDetail.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

namespace mlir::tok {
#define GEN_PASS_DEF_SCHEDULEFORCPUPASS
#define GEN_PASS_DEF_SCHEDULEFORGPUPASS
#include "tokir/Codegen/Passes.h.inc"
} // namespace mlir::tok

using namespace mlir;
using namespace mlir::tok;

#include "Schedules/ScheduleInterface.cpp.inc"

void Scheduler::forEachRow(Expr rows, Expr columns, RowBody body) {
  if (machine.isGPU)
    return giveRowsToBlocks(*this, rows, columns, body);
  giveRowsToThreads(*this, machine.lanes, rows, columns, body);
}

static void applySchedules(ModuleOp module, const Machine &machine) {
  // Kernels are named after the locations of what ends up in them.
  if (machine.isGPU)
    for (Operation *op : collect<ShapeConstrainedOpInterface>(module))
      op->setLoc(NameLoc::get(op->getName().getIdentifier(), op->getLoc()));
  for (auto op : collect<ScheduleOpInterface>(module)) {
    if (!op.hasSchedule(machine))
      continue;
    Scheduler e(op, machine);
    op->replaceAllUsesWith(e.castTo(op.buildSchedule(e), op->getResultTypes()));
    op->erase();
  }
}

static void registerSchedules(DialectRegistry &registry) {
  registerEmbeddingSchedules(registry);
  registerLogitsSchedules(registry);
  registerPackingSchedules(registry);
  registerRoutingSchedules(registry);
}

namespace {
struct ScheduleForCPU : tok::impl::ScheduleForCPUPassBase<ScheduleForCPU> {
  using Base::Base;

  void getDependentDialects(DialectRegistry &registry) const override {
    Base::getDependentDialects(registry);
    registerSchedules(registry);
  }

  void runOnOperation() override {
    FailureOr<Processor> processor =
        lookUpProcessor(cpu, getOperation().getLoc());
    if (failed(processor))
      return signalPassFailure();
    int64_t lanes = processor->vectorBytes / sizeof(float);
    applySchedules(getOperation(), {/*isGPU=*/false, lanes});
  }
};

struct ScheduleForGPU : tok::impl::ScheduleForGPUPassBase<ScheduleForGPU> {
  void getDependentDialects(DialectRegistry &registry) const override {
    Base::getDependentDialects(registry);
    registerSchedules(registry);
  }

  void runOnOperation() override {
    applySchedules(getOperation(), {/*isGPU=*/true});
  }
};
} // namespace
