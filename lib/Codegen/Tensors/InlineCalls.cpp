//===- InlineCalls.cpp - One function for each entry ----------------------===//

#include "PassDetail.h"
#include "Workarounds/Workarounds.h"

#include "mlir/Transforms/Inliner.h"
#include "mlir/Transforms/InliningUtils.h"

namespace mlir::tok {
#define GEN_PASS_DEF_INLINECALLSPASS
#include "tokir/Codegen/Passes.h.inc"
} // namespace mlir::tok

using namespace mlir;
using namespace mlir::tok;

static bool hasShardings(func::FuncOp function) {
  auto hasSharding = [](ArrayAttr list) {
    return list && llvm::any_of(list.getAsRange<DictionaryAttr>(), [](auto d) {
             return d.contains(TokDialect::kShardingAttrName);
           });
  };
  return function->hasAttr(TokDialect::kPartitionedAttrName) ||
         hasSharding(function.getArgAttrsAttr()) ||
         hasSharding(function.getResAttrsAttr());
}

namespace {
/// Upstream's inliner asks each op's dialect, and not all of them answer.
struct InlineEverything : InlinerInterface {
  using InlinerInterface::InlinerInterface;

  bool isLegalToInline(Operation *, Operation *, bool) const final {
    return true;
  }
  bool isLegalToInline(Region *, Region *, bool, IRMapping &) const final {
    return true;
  }
  bool isLegalToInline(Operation *, Region *, bool, IRMapping &) const final {
    return true;
  }
};

struct InlineCalls : tok::impl::InlineCallsPassBase<InlineCalls> {
  using Base::Base;

  void runOnOperation() override {
    // Every pipeline starts here, also in a host that lacks our verifier.
    if (failed(verifyPadAmounts(getOperation())))
      return signalPassFailure();
    SymbolTable symbols(getOperation());
    isFinished.clear();
    auto functions = llvm::to_vector(getOperation().getOps<func::FuncOp>());
    for (func::FuncOp function : functions)
      if (function.isPublic() && failed(flatten(function, symbols)))
        return signalPassFailure();
    for (func::FuncOp function : functions)
      if (!function.isPublic() &&
          !(isFinished.contains(function) && staysCalled(function)))
        symbols.erase(function);
  }

  bool staysCalled(func::FuncOp function) {
    return function.isExternal() || (keepSharded && hasShardings(function));
  }

  LogicalResult flatten(func::FuncOp function, SymbolTable &symbols) {
    if (!isFinished.try_emplace(function, false).second)
      return success();
    if (!function.isExternal() && !function.getBody().hasOneBlock())
      return function.emitOpError("must have one block: use scf to branch");
    for (func::CallOp call : collect<func::CallOp>(function)) {
      auto callee = symbols.lookup<func::FuncOp>(call.getCallee());
      if (!callee)
        return call.emitOpError("calls a function of another module");
      if (isFinished.contains(callee) && !isFinished[callee])
        return call.emitOpError("is recursive: use a loop");
      if (failed(flatten(callee, symbols)))
        return failure();
      if (staysCalled(callee))
        continue;
      InlineEverything inliner(&getContext());
      if (failed(inlineCall(inliner, InlinerConfig().getCloneCallback(), call,
                            callee, &callee.getBody())))
        return call.emitOpError("cannot be inlined");
      call.erase();
    }
    isFinished[function] = true;
    return success();
  }

  /// For each function that was reached.
  DenseMap<Operation *, bool> isFinished;
};
} // namespace
