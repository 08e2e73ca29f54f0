//===- ScheduleForGPU.cpp - The tuned schedules ---------------------------===//

#include "PassDetail.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

namespace mlir::tok {
#define GEN_PASS_DEF_SCHEDULEFORGPUPASS
#include "tokir/Codegen/Passes.h.inc"
} // namespace mlir::tok

using namespace mlir;
using namespace mlir::tok;

namespace {
struct ScheduleForGPU : tok::impl::ScheduleForGPUPassBase<ScheduleForGPU> {
  using Base::Base;
  void runOnOperation() override {}
};
} // namespace
