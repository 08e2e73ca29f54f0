//===- Schedule.cpp - Applies the tuned schedules -------------------------===//

#include "Schedules/Schedule.h"
#include "CPU/Tasks.h"
#include "PassDetail.h"
#include "Schedules/Fusion.h"
#include "Schedules/MergeSort.h"
#include "Tensors/Rewrites.h"
#include "tokir/Conversion/TokToLinalg.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Rewrite/PatternApplicator.h"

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

void Scheduler::choose(Expr condition, function_ref<void()> ifTrue,
                       function_ref<void()> ifFalse) {
  if (std::optional<int64_t> known = condition.getConstant())
    return *known ? ifTrue() : ifFalse();
  when(condition, ifTrue);
  when(~condition, ifFalse);
}

SortFn tok::getSort(const Machine &machine) {
  return machine.isGPU ? sortByMerging : sortByDigits;
}

bool tok::fallBack(Operation *op, const Twine &reason) {
  emitRemark(op->getLoc()) << "'" << op->getName()
                           << "' op takes a slow form: " << reason;
  return false;
}

/// Gives the `tok` ops that have no schedule their plain form, which can fuse.
static void lowerUnscheduledOps(ModuleOp module, const Machine &machine) {
  RewritePatternSet list(module.getContext());
  populateTokToLinalgPatterns(list);
  FrozenRewritePatternSet patterns(std::move(list));
  PatternApplicator applicator(patterns);
  applicator.applyDefaultCostModel();
  PatternRewriter rewriter(module.getContext());
  for (Operation *op : collect<ShapeConstrainedOpInterface>(module)) {
    // Kernels are named after the locations of what ends up in them.
    if (machine.isGPU)
      op->setLoc(NameLoc::get(op->getName().getIdentifier(), op->getLoc()));
    auto tuned = dyn_cast<ScheduleOpInterface>(op);
    if (!tuned || !tuned.hasSchedule(machine))
      (void)applicator.matchAndRewrite(op, rewriter);
  }
}

namespace {
/// Schedules each op that no earlier schedule has taken into its own kernel.
class Driver {
public:
  explicit Driver(const Machine &machine) : machine(machine) {}

  void run(ModuleOp module) {
    // The tok ops choose first, since they save the most by reading through
    // their producers. The others then take their consumers, in order.
    SmallVector<Operation *> ops, others;
    for (Operation *op : collect<ScheduleOpInterface>(module))
      (isa<ShapeConstrainedOpInterface>(op) ? ops : others).push_back(op);
    std::reverse(ops.begin(), ops.end());
    ops.append(others);
    pending.insert_range(ops);
    for (Operation *op : ops)
      if (pending.erase(op))
        schedule(cast<ScheduleOpInterface>(op));
  }

private:
  void schedule(ScheduleOpInterface op) {
    if (!op.hasSchedule(machine))
      return;
    Scheduler e(op, machine);
    op.buildSchedule(e);
    SetVector<Operation *> unread;
    unread.insert(op);
    for (auto [old, tensor] : e.replacements) {
      old.replaceAllUsesWith(tensor);
      unread.insert(old.getDefiningOp());
    }
    while (!unread.empty())
      eraseIfUnread(unread.pop_back_val(), unread);
    for (Operation *next : e.unscheduled)
      schedule(cast<ScheduleOpInterface>(next));
  }

  /// A size alone does not keep an op that a kernel now computes.
  void eraseIfUnread(Operation *op, SetVector<Operation *> &unread) {
    auto asksForSize = [&](Operation *user) {
      auto dim = dyn_cast<tensor::DimOp>(user);
      return dim && dim.getConstantIndex() && hasSizesOfOperands(op);
    };
    if (!llvm::all_of(op->getUsers(), asksForSize) || !isMemoryEffectFree(op))
      return;
    for (Operation *user : llvm::to_vector(op->getUsers())) {
      auto dim = cast<tensor::DimOp>(user);
      Emitter e(dim);
      dim.replaceAllUsesWith(
          Value(getSizes(e, dim.getSource())[*dim.getConstantIndex()]));
      dim.erase();
    }
    for (Value operand : op->getOperands())
      if (Operation *producer = operand.getDefiningOp();
          producer && isa<TensorType>(operand.getType()))
        unread.insert(producer);
    pending.erase(op);
    op->erase();
  }

  const Machine &machine;
  DenseSet<Operation *> pending;
};
} // namespace

static LogicalResult applySchedules(ModuleOp module, const Machine &machine) {
  lowerUnscheduledOps(module, machine);
  if (failed(fuseElementwise(module)))
    return failure();
  Driver(machine).run(module);
  return success();
}

static void registerSchedules(DialectRegistry &registry) {
  registerDispatchSchedules(registry);
  registerEmbeddingSchedules(registry);
  registerLinalgSchedules(registry);
  registerLogitsSchedules(registry);
  registerPackingSchedules(registry);
  registerRoutingSchedules(registry);
  registerSamplingSchedules(registry);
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
    if (failed(applySchedules(getOperation(), {/*isGPU=*/false, lanes})))
      signalPassFailure();
  }
};

struct ScheduleForGPU : tok::impl::ScheduleForGPUPassBase<ScheduleForGPU> {
  void getDependentDialects(DialectRegistry &registry) const override {
    Base::getDependentDialects(registry);
    registerSchedules(registry);
  }

  void runOnOperation() override {
    if (failed(applySchedules(getOperation(), {/*isGPU=*/true})))
      signalPassFailure();
  }
};
} // namespace
