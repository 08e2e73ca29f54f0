//===- MoveScalarsToDevice.cpp - No host access to buffers ----------------===//
//
// Between two ops that only the host can run lies a *run* of scalar code. If it
// touches memory, it becomes a kernel of one thread, and leaves its values in
// buffers. Later kernels load them there; the host reads only those it needs.
//
//===----------------------------------------------------------------------===//

#include "GPU/Kernel.h"
#include "Host/RuntimeCalls.h"
#include "PassDetail.h"

namespace mlir::tok {
#define GEN_PASS_DEF_MOVESCALARSTODEVICEPASS
#include "tokir/Codegen/Passes.h.inc"
} // namespace mlir::tok

using namespace mlir;
using namespace mlir::tok;

/// As the arguments of an external call are. The record of bad data is the
/// device's.
static bool storesOnStack(Operation *op) {
  auto store = dyn_cast<LLVM::StoreOp>(op);
  if (!store)
    return false;
  auto field = store.getAddr().getDefiningOp<LLVM::GEPOp>();
  return (field ? field.getBase() : store.getAddr())
      .getDefiningOp<LLVM::AllocaOp>();
}

static bool needsHost(Operation *op) {
  auto isHostOp = [](Operation *nested) {
    bool isOnHost =
        isa<gpu::LaunchFuncOp, gpu::LaunchOp, memref::AllocOp,
            memref::DeallocOp, memref::GetGlobalOp,
            memref::ExtractAlignedPointerAsIndexOp, memref::CollapseShapeOp,
            memref::ExpandShapeOp, memref::SubViewOp, CallOpInterface,
            cf::AssertOp>(nested);
    return isOnHost || storesOnStack(nested) ? WalkResult::interrupt()
                                             : WalkResult::advance();
  };
  return op->hasTrait<OpTrait::IsTerminator>() ||
         !llvm::all_of(op->getResultTypes(),
                       [](Type type) { return type.isIntOrIndexOrFloat(); }) ||
         op->walk<WalkOrder::PreOrder>(isHostOp).wasInterrupted();
}

namespace {
class ScalarMover {
public:
  ScalarMover(func::FuncOp function, RuntimeCalls &runtime)
      : function(function), runtime(runtime) {}

  void visit(Block &block) {
    if (block.empty())
      return;
    for (Operation *op = &block.front(); op; op = op->getNextNode()) {
      if (isMemoryEffectFree(op) && !usesRun(op) &&
          !op->hasTrait<OpTrait::IsTerminator>())
        continue;
      if (!needsHost(op)) {
        run.insert(op);
        continue;
      }
      // An allocation need not end a run: the kernel can follow it.
      if (isa<memref::AllocOp, memref::GetGlobalOp>(op) && !usesRun(op))
        continue;
      finishRun(op);
      if (!isa<gpu::LaunchOp>(op))
        for (Region &region : op->getRegions())
          for (Block &nested : region)
            visit(nested);
    }
  }

private:
  bool usesRun(Operation *op) {
    auto usesIt = [&](Operation *nested) {
      return llvm::any_of(nested->getOperands(), [&](Value operand) {
        return run.contains(operand.getDefiningOp());
      });
    };
    return !run.empty() && llvm::any_of(collect<Operation *>(op), usesIt);
  }

  /// Launches the pending run just before `next`.
  void finishRun(Operation *next) {
    if (run.empty())
      return;
    SmallVector<Operation *> ops = run.takeVector();
    Emitter e(next);
    e.setLoc(ops.back()->getLoc());
    if (isReadByHostOnly(ops)) {
      for (Operation *op : ops)
        op->moveBefore(next);
      for (Operation *op : ops)
        if (auto load = dyn_cast<memref::LoadOp>(op))
          readOnHost(load);
      return;
    }

    SmallVector<std::pair<Value, Value>> spills;
    Kernel::launch(e, 1, 1, [&](Kernel &) {
      for (Operation *op : ops)
        op->moveBefore(e.getInsertionBlock(), e.getInsertionPoint());
      Region *body = e.getInsertionBlock()->getParent();
      for (Operation *op : ops)
        for (Value result : op->getResults())
          if (llvm::any_of(result.getUsers(), [&](Operation *user) {
                return !body->isAncestor(user->getParentRegion());
              })) {
            spills.emplace_back(result, allocateSpill(result));
            e.store(e(result), spills.back().second, {});
          }
    });
    for (auto [value, buffer] : spills)
      reload(e, value, buffer);
  }

  /// Whether the run only loads and computes, for host code that must wait for
  /// it anyway. A kernel would then only add a launch.
  static bool isReadByHostOnly(ArrayRef<Operation *> ops) {
    auto isRead = [](Operation *op) {
      return isa<memref::LoadOp>(op) || isMemoryEffectFree(op);
    };
    auto hostWaitsFor = [](Operation *op) {
      return llvm::any_of(op->getUsers(), [](Operation *user) {
        return !user->getParentOfType<gpu::LaunchOp>() && needsHost(user);
      });
    };
    return llvm::all_of(ops, isRead) && llvm::any_of(ops, hostWaitsFor);
  }

  Value allocateSpill(Value value) {
    Emitter e(&function.front().front());
    return e.allocate({}, value.getType());
  }

  /// Gives each use of `value` outside its kernel a load of `buffer`.
  void reload(Emitter &e, Value value, Value buffer) {
    Region *home = value.getParentRegion();
    memref::LoadOp hostLoad;
    for (OpOperand &use : llvm::make_early_inc_range(value.getUses())) {
      Operation *user = use.getOwner();
      if (home->isAncestor(user->getParentRegion()))
        continue;
      if (!user->getParentOfType<gpu::LaunchOp>() && needsHost(user)) {
        if (!hostLoad)
          hostLoad = memref::LoadOp::create(e, buffer);
        use.set(hostLoad);
        continue;
      }
      // On the host, this load starts a later run.
      Emitter atUse(user);
      use.set(atUse.load(buffer, {}));
    }
    if (hostLoad)
      readOnHost(hostLoad);
  }

  void readOnHost(memref::LoadOp load) {
    Emitter e(load);
    auto layout = memref::ExtractStridedMetadataOp::create(e, load.getMemRef());
    Expr position = e(layout.getOffset());
    for (auto [index, stride] :
         llvm::zip_equal(load.getIndices(), layout.getStrides()))
      position = position + e(index) * e(stride);

    Type type = load.getType();
    int64_t bytes = getStorageBytes(type);
    Value start = addressOf(e, load.getMemRef());
    Expr source = e.emit<LLVM::GEPOp>(start.getType(), e.getI8Type(), start,
                                      ValueRange((position * bytes).toI64()));
    Expr slot = stackSlot(e, e.getI64Type());
    runtime.call(e, "tokirRtRead", {slot, source, bytes});
    load.replaceAllUsesWith(loadScalar(e, slot, type));
    load.erase();
  }

  func::FuncOp function;
  RuntimeCalls &runtime;
  SetVector<Operation *, SmallVector<Operation *>> run;
};

struct MoveScalarsToDevice
    : tok::impl::MoveScalarsToDevicePassBase<MoveScalarsToDevice> {
  void runOnOperation() override {
    RuntimeCalls runtime(getOperation());
    for (auto function : getOperation().getOps<func::FuncOp>())
      for (Block &block : function)
        ScalarMover(function, runtime).visit(block);
  }
};
} // namespace
