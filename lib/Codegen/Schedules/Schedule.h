//===- Schedule.h - How an op gets its tuned form ---------------*- C++ -*-===//

#ifndef TOKIR_LIB_CODEGEN_SCHEDULES_SCHEDULE_H
#define TOKIR_LIB_CODEGEN_SCHEDULES_SCHEDULE_H

#include "Schedules/Team.h"
#include "tokir/Dialect/Tok/IR/Tok.h"

namespace mlir::tok {

/// What a schedule needs to know of its target.
struct Machine {
  bool isGPU = false;
  /// The f32s in a CPU's vector.
  int64_t lanes = 1;
};

/// Builds the tuned form of one op.
class Scheduler : public Emitter {
public:
  Scheduler(Operation *op, const Machine &machine)
      : Emitter(op), machine(machine) {}

  /// Gives each of `rows` to a team that suits so many `columns`.
  void forEachRow(Expr rows, Expr columns, RowBody body);

  const Machine &machine;
};

} // namespace mlir::tok

#include "Schedules/ScheduleInterface.h.inc"

namespace mlir::tok {

void registerEmbeddingSchedules(DialectRegistry &registry);
void registerLogitsSchedules(DialectRegistry &registry);
void registerPackingSchedules(DialectRegistry &registry);
void registerRoutingSchedules(DialectRegistry &registry);

/// Gives `OpT` the schedule that `build(Scheduler &, OpT)` builds, wherever
/// `accepts(OpT, const Machine &)` holds.
template <typename OpT, auto build, auto accepts = nullptr>
struct ScheduleModel
    : ScheduleOpInterface::ExternalModel<ScheduleModel<OpT, build, accepts>,
                                         OpT> {
  bool hasSchedule(Operation *op, const Machine &machine) const {
    if constexpr (std::is_null_pointer_v<decltype(accepts)>)
      return true;
    else
      return accepts(cast<OpT>(op), machine);
  }

  Exprs buildSchedule(Operation *op, Scheduler &scheduler) const {
    return build(scheduler, cast<OpT>(op));
  }
};

template <typename OpT, auto build, auto accepts = nullptr>
void attachSchedule(MLIRContext *context) {
  OpT::template attachInterface<ScheduleModel<OpT, build, accepts>>(*context);
}

} // namespace mlir::tok

#endif // TOKIR_LIB_CODEGEN_SCHEDULES_SCHEDULE_H
