//===- LowerChecks.cpp - Reports of bad data ------------------------------===//

#include "Host/RuntimeCalls.h"
#include "PassDetail.h"
#include "Program.h"

namespace mlir::tok {
#define GEN_PASS_DEF_LOWERCHECKSPASS
#include "tokir/Codegen/Passes.h.inc"
} // namespace mlir::tok

using namespace mlir;
using namespace mlir::tok;

static bool isInKernel(Operation *op) {
  return op->getParentOfType<gpu::LaunchOp>() ||
         op->getParentOfType<scf::ParallelOp>();
}

namespace {
struct Failure {
  Expr hasFailed, message, value;
};

class CheckLowering {
public:
  CheckLowering(func::FuncOp function, RuntimeCalls &runtime,
                MessageTable &messages)
      : function(function), runtime(runtime), messages(messages) {}

  void lower(Block *block) {
    SmallVector<Operation *> checks;
    for (Operation &op : *block)
      if (isa<CheckOp>(op) || (isa<cf::AssertOp>(op) && isInKernel(&op)))
        checks.push_back(&op);
    if (checks.empty())
      return;

    if (checks.front()->getParentOfType<scf::ParallelOp>())
      branchForEach(checks);
    else
      branchOnce(checks);
    for (Operation *check : checks) {
      if (auto op = dyn_cast<CheckOp>(check))
        op.replaceAllUsesWith(op.getCondition());
      check->erase();
    }
  }

private:
  /// For a CPU's tasks, where a branch that is never taken costs less than
  /// combining the conditions.
  void branchForEach(ArrayRef<Operation *> checks) {
    for (Operation *check : checks) {
      Emitter e(check);
      Failure failure = describe(e, check);
      e.when(
          e.emit<LLVM::ExpectOp>(Value(failure.hasFailed), Value(e.i1(false))),
          [&] { report(e, failure); });
    }
  }

  /// All checks share one branch, after the last of them, so that they do not
  /// stand between a GPU's loads.
  void branchOnce(ArrayRef<Operation *> checks) {
    Emitter e(checks.back());
    Failure first = describe(e, checks.back());
    for (Operation *check : llvm::drop_begin(llvm::reverse(checks))) {
      Failure earlier = describe(e, check);
      first = {earlier.hasFailed | first.hasFailed,
               select(earlier.hasFailed, earlier.message, first.message),
               select(earlier.hasFailed, earlier.value, first.value)};
    }
    e.when(first.hasFailed, [&] { report(e, first); });
  }

  Failure describe(Emitter &e, Operation *op) {
    auto check = dyn_cast<CheckOp>(op);
    StringRef text =
        check ? check.getMessage() : cast<cf::AssertOp>(op).getMsg();
    return {~e(op->getOperand(0)), e.i64(messages.add(op->getLoc(), text)),
            check ? e(check.getValue()) : e.i64(0)};
  }

  void report(Emitter &e, const Failure &failure) {
    if (!record) {
      Emitter entry(&function.front().front());
      record = runtime.call(entry, "tokirRtGetBadDataRecord", {},
                            getPointerType(e.getContext()));
    }
    auto store = [&](Expr value, size_t offset) {
      LLVM::StoreOp::create(e, value,
                            fieldAddress(e, record, offset / sizeof(int64_t)),
                            alignof(int64_t));
    };
    Expr count =
        e.emit<LLVM::AtomicRMWOp>(LLVM::AtomicBinOp::add, record, e.i64(1),
                                  LLVM::AtomicOrdering::monotonic);
    e.when(count == 0, [&] {
      store(failure.message, offsetof(TokirBadDataRecord, message));
      store(failure.value, offsetof(TokirBadDataRecord, value));
    });
  }

  func::FuncOp function;
  RuntimeCalls &runtime;
  MessageTable &messages;
  Value record;
};

struct LowerChecks : tok::impl::LowerChecksPassBase<LowerChecks> {
  void runOnOperation() override {
    RuntimeCalls runtime(getOperation());
    MessageTable messages(getOperation());
    for (auto function : getOperation().getOps<func::FuncOp>()) {
      CheckLowering lowering(function, runtime, messages);
      function.walk([&](Block *block) { lowering.lower(block); });
    }
    messages.save();
  }
};
} // namespace
