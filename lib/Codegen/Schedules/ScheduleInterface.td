//===- ScheduleInterface.td - An op's tuned form -----------*- tablegen -*-===//

#ifndef TOKIR_LIB_CODEGEN_SCHEDULES_SCHEDULEINTERFACE_TD
#define TOKIR_LIB_CODEGEN_SCHEDULES_SCHEDULEINTERFACE_TD

include "mlir/IR/OpBase.td"

def ScheduleOpInterface : OpInterface<"ScheduleOpInterface"> {
  let cppNamespace = "::mlir::tok";
  let description = [{
    An op that has a tuned form on some target. Any other op takes its plain
    linalg form.
  }];
  let methods = [
    InterfaceMethod<[{
        Whether the op has a tuned form on this target. It changes no IR, but
        may remark on a slow fallback.
      }],
      "bool", "hasSchedule", (ins "const ::mlir::tok::Machine &":$machine)>,
    InterfaceMethod<"Builds that form, and names the tensors that it replaces.",
      "void", "buildSchedule",
      (ins "::mlir::tok::Scheduler &":$scheduler)>
  ];
}

#endif // TOKIR_LIB_CODEGEN_SCHEDULES_SCHEDULEINTERFACE_TD
