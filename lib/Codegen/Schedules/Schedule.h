//===- Schedule.h - How an op gets its tuned form ---------------*- C++ -*-===//

#ifndef TOKIR_LIB_CODEGEN_SCHEDULES_SCHEDULE_H
#define TOKIR_LIB_CODEGEN_SCHEDULES_SCHEDULE_H

#include "Dialect/Tok/Utils/Sort.h"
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

  /// Like an `scf.if` with no results, but builds only the branch that can run.
  void choose(Expr condition, function_ref<void()> ifTrue,
              function_ref<void()> ifFalse);

  /// Once the schedule is built, `tensor` takes the place of `old`, and the ops
  /// that nothing reads any more are erased.
  void replace(Value old, Value tensor) {
    replacements.emplace_back(old, castTo(tensor, old.getType()));
  }
  void replace(ValueRange old, ArrayRef<Expr> tensors) {
    for (auto [from, to] : llvm::zip_equal(old, tensors))
      replace(from, Value(to));
  }

  const Machine &machine;
  SmallVector<std::pair<Value, Value>> replacements;
  /// New ops that want a schedule in their turn.
  SmallVector<Operation *> unscheduled;
};

/// The sort that suits `machine`.
SortFn getSort(const Machine &machine);

/// Tells the user that `op` takes a slow form, and why. Returns false.
bool fallBack(Operation *op, const Twine &reason);

} // namespace mlir::tok

#include "Schedules/ScheduleInterface.h.inc"

namespace mlir::tok {

void registerLinalgSchedules(DialectRegistry &registry);
void registerDispatchSchedules(DialectRegistry &registry);
void registerEmbeddingSchedules(DialectRegistry &registry);
void registerLogitsSchedules(DialectRegistry &registry);
void registerPackingSchedules(DialectRegistry &registry);
void registerRoutingSchedules(DialectRegistry &registry);
void registerSamplingSchedules(DialectRegistry &registry);

/// Gives `OpT` the schedule that `build(Scheduler &, OpT)` builds, wherever
/// `accepts(OpT, const Machine &)` holds. `build` returns the op's results, or
/// else replaces them itself.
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

  void buildSchedule(Operation *op, Scheduler &scheduler) const {
    if constexpr (std::is_void_v<
                      std::invoke_result_t<decltype(build), Scheduler &, OpT>>)
      build(scheduler, cast<OpT>(op));
    else
      scheduler.replace(op->getResults(), build(scheduler, cast<OpT>(op)));
  }
};

template <typename OpT, auto build, auto accepts = nullptr>
void attachSchedule(MLIRContext *context) {
  OpT::template attachInterface<ScheduleModel<OpT, build, accepts>>(*context);
}

} // namespace mlir::tok

#endif // TOKIR_LIB_CODEGEN_SCHEDULES_SCHEDULE_H
