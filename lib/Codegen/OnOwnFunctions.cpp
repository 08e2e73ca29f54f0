//===- OnOwnFunctions.cpp - tokir's part of a host's module ---------------===//
//
// The steps of code generation take a whole module for theirs. So the host's
// ops leave the module while they run.
//
//===----------------------------------------------------------------------===//

#include "PassDetail.h"
#include "Tensors/Supported.h"

#include "mlir/Dialect/MLProgram/IR/MLProgram.h"
#include "mlir/Dialect/Shard/IR/ShardOps.h"

namespace mlir::tok {
#define GEN_PASS_DEF_ONOWNFUNCTIONSPASS
#include "tokir/Codegen/Passes.h.inc"
} // namespace mlir::tok

using namespace mlir;
using namespace mlir::tok;

using Ops = SetVector<Operation *>;

/// Adds the ops of the module that `ops` refer to, directly or not.
static Ops withAllUsed(Ops ops, const SymbolTable &symbols) {
  for (size_t next = 0; next < ops.size(); ++next) {
    // Upstream's search for uses gives up at an unknown op.
    for (Operation *op : collect<Operation *>(ops[next]))
      op->getAttrDictionary().walk([&](SymbolRefAttr name) {
        if (Operation *used = symbols.lookup(name.getRootReference());
            used && op->getParentOfType<ModuleOp>() == symbols.getOp())
          ops.insert(used);
      });
  }
  return ops;
}

static bool usesTokir(Operation *root) {
  return llvm::any_of(collect<Operation *>(root), [](Operation *op) {
    auto isSharding = [](ShardingAttr) { return WalkResult::interrupt(); };
    return isa_and_present<TokDialect>(op->getDialect()) ||
           isa<shard::ShardOp>(op) ||
           op->hasAttr(TokDialect::kPartitionedAttrName) ||
           op->getAttrDictionary().walk(isSharding).wasInterrupted();
  });
}

/// The first op in `root` that the pipeline would refuse, or null.
static Operation *findUnsupported(Operation *root) {
  for (Operation *op : collect<Operation *>(root)) {
    SmallVector<Type> types(op->getResultTypes());
    if (auto function = dyn_cast<func::FuncOp>(op))
      llvm::append_range(types, function.getArgumentTypes());
    bool goesAway =
        isa<func::CallOp, ml_program::GlobalOp, ml_program::GlobalLoadOp,
            ml_program::GlobalLoadConstOp>(op);
    if (!(goesAway || isSupported(op)) ||
        !llvm::all_of(types, [](Type type) { return isSupported(type); }))
      return op;
  }
  return nullptr;
}

/// Whether `op` is of a kind that the pipeline drops if nothing uses it.
static bool isDroppedIfUnused(Operation *op) {
  if (auto function = dyn_cast<func::FuncOp>(op))
    return !function.isPublic() && (usesTokir(op) || !findUnsupported(op));
  auto global = dyn_cast<memref::GlobalOp>(op);
  return isa<ml_program::GlobalOp, shard::GridOp>(op) ||
         (global && !global.isPublic());
}

/// Puts one of the host's ops back into the module.
static LogicalResult restore(Operation *op, SymbolTable &symbols) {
  auto symbol = dyn_cast<SymbolOpInterface>(op);
  Operation *ours = symbol ? symbols.lookup(symbol.getNameAttr()) : nullptr;
  op->remove();
  cast<ModuleOp>(symbols.getOp()).push_back(op);
  if (!ours)
    return success();
  // Both may have the same grid, or declare the same function of the C library.
  auto function = dyn_cast<FunctionOpInterface>(ours);
  if (ours->getName() != op->getName() ||
      (function ? !function.isExternal() ||
                      function.getFunctionType() !=
                          cast<FunctionOpInterface>(op).getFunctionType()
                : !isa<shard::GridOp>(op)))
    return op->emitOpError("has a name that the compiled program needs");
  symbols.erase(ours);
  return success();
}

namespace {
struct OnOwnFunctions : tok::impl::OnOwnFunctionsPassBase<OnOwnFunctions> {
  using Base::Base;

  void getDependentDialects(DialectRegistry &registry) const override {
    for (const OpPassManager &pipeline : pipelines)
      pipeline.getDependentDialects(registry);
  }

  void runOnOperation() override {
    if (failed(run()))
      signalPassFailure();
  }

  LogicalResult run() {
    auto functions = collect<func::FuncOp>(getOperation());
    for (const std::string &name : entries)
      if (llvm::none_of(functions, [&](func::FuncOp function) {
            return function.isPublic() && function.getName() == name;
          }))
        return emitError(getOperation().getLoc())
               << "there is no public function '" << name << "'";
    bool hasRun = false;
    for (ModuleOp module : collectBackwards<ModuleOp>(getOperation()))
      if (failed(runOn(module, hasRun)))
        return failure();
    // The pipeline knows best why there is nothing to compile.
    return hasRun ? success() : compile(getOperation());
  }

  LogicalResult compile(ModuleOp module) {
    for (OpPassManager &pipeline : pipelines)
      if (failed(runPipeline(pipeline, module)))
        return failure();
    return success();
  }

  bool isEntry(func::FuncOp function, const SymbolTable &symbols) {
    if (!function.isPublic())
      return false;
    if (!entries.empty())
      return llvm::is_contained(entries, function.getName());
    Ops used = withAllUsed(
        Ops(llvm::from_range, ArrayRef(function.getOperation())), symbols);
    return llvm::any_of(used, usesTokir) ||
           (symbols.getOp() == getOperation() &&
            llvm::none_of(used, findUnsupported));
  }

  LogicalResult runOn(ModuleOp module, bool &hasRun) {
    SymbolTable symbols(module);
    Ops own, hosts;
    for (Operation &op : module.getOps()) {
      auto function = dyn_cast<func::FuncOp>(op);
      if (function && isEntry(function, symbols))
        own.insert(&op);
      else if (!isDroppedIfUnused(&op))
        hosts.insert(&op);
    }
    hosts = withAllUsed(std::move(hosts), symbols);
    for (Operation *op : hosts) {
      if (!entries.empty() ? own.contains(op)
                           : !isa<ModuleOp>(op) && usesTokir(op))
        return op->emitOpError(
            "cannot be compiled: only the runtime can call a "
            "compiled function, and that must be a 'func.func'");
      own.remove(op);
    }
    if (own.empty())
      return success();
    hasRun = true;
    own = withAllUsed(std::move(own), symbols);

    Block aside;
    for (Operation &op : llvm::make_early_inc_range(module.getOps())) {
      if (!hosts.contains(&op))
        continue;
      if (!own.contains(&op)) {
        op.moveBefore(&aside, aside.end());
        continue;
      }
      aside.push_back(op.clone());
      if (auto function = dyn_cast<func::FuncOp>(op))
        function.setPrivate();
    }
    if (failed(compile(module)))
      return failure();
    SymbolTable compiled(module);
    for (Operation &op : llvm::make_early_inc_range(aside))
      if (failed(restore(&op, compiled)))
        return failure();
    return success();
  }
};
} // namespace
