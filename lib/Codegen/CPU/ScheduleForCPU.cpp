//===- ScheduleForCPU.cpp - The tuned schedules ---------------------------===//

#include "PassDetail.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

namespace mlir::tok {
#define GEN_PASS_DEF_SCHEDULEFORCPUPASS
#include "tokir/Codegen/Passes.h.inc"
} // namespace mlir::tok

using namespace mlir;
using namespace mlir::tok;

namespace {
struct ScheduleForCPU : tok::impl::ScheduleForCPUPassBase<ScheduleForCPU> {
  using Base::Base;
  void runOnOperation() override {}
};
} // namespace
