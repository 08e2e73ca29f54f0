//===- InlineGlobals.cpp - Immutable globals as weights -------------------===//

#include "PassDetail.h"
#include "Support/Symbols.h"

#include "mlir/Dialect/MLProgram/IR/MLProgram.h"
#include "mlir/Dialect/Shard/IR/ShardOps.h"

namespace mlir::tok {
#define GEN_PASS_DEF_INLINEGLOBALSPASS
#include "tokir/Codegen/Passes.h.inc"
} // namespace mlir::tok

using namespace mlir;
using namespace mlir::tok;
using ml_program::GlobalOp;

/// The value of `global` in `function`, or null after an error.
static Value defineWeight(GlobalOp global, func::FuncOp function,
                          bool isCalled) {
  Location loc = NameLoc::get(global.getSymNameAttr(), global.getLoc());
  auto builder = ImplicitLocOpBuilder::atBlockBegin(loc, &function.front());
  auto sharding =
      global->getAttrOfType<ShardingAttr>(TokDialect::kShardingAttrName);
  if (sharding && failed(sharding.verifyUse(global.getType(), global, [&] {
        return global.emitOpError();
      })))
    return nullptr;

  Attribute value = global.getValueAttr();
  if (!value || isa<ml_program::ExternAttr>(value)) {
    if (isCalled || function->hasAttr(TokDialect::kPartitionedAttrName)) {
      global.emitOpError("has no value, and cannot become an argument of ")
          << function.getSymNameAttr() << ", which is called or partitioned";
      return nullptr;
    }
    NamedAttrList attributes;
    if (sharding)
      attributes.set(TokDialect::kShardingAttrName, sharding);
    (void)function.insertArgument(function.getNumArguments(), global.getType(),
                                  attributes.getDictionary(global.getContext()),
                                  loc);
    return function.getArguments().back();
  }

  Value constant =
      arith::ConstantOp::materialize(builder, value, global.getType(), loc);
  if (!constant || (sharding && !sharding.getPartialAxes().empty())) {
    global.emitOpError("cannot become a constant of type ") << global.getType();
    return nullptr;
  }
  if (!sharding)
    return constant;
  Value split = shard::ShardingOp::create(builder, sharding.getGrid(),
                                          sharding.getSplitAxes());
  return shard::ShardOp::create(builder, constant, split);
}

namespace {
struct InlineGlobals : tok::impl::InlineGlobalsPassBase<InlineGlobals> {
  void runOnOperation() override {
    SymbolUsers users = findSymbolUsers(getOperation());
    for (Operation &op : llvm::make_early_inc_range(getOperation().getOps())) {
      if (!isa<GlobalOp, memref::GlobalOp>(op))
        continue;
      auto global = dyn_cast<GlobalOp>(op);
      bool isUsed = false;
      DenseMap<Operation *, Value> weights;
      for (Operation *user : users.lookup(&op)) {
        auto function = user->getParentOfType<func::FuncOp>();
        if (!global || global.getIsMutable() || !function ||
            !isa<ml_program::GlobalLoadOp, ml_program::GlobalLoadConstOp>(
                user)) {
          isUsed = true;
          continue;
        }
        Value &weight = weights[function];
        if (!weight)
          weight = defineWeight(global, function, users.contains(function));
        if (!weight)
          return signalPassFailure();
        user->getResult(0).replaceAllUsesWith(weight);
        user->erase();
      }
      if (!isUsed)
        op.erase();
    }
  }
};
} // namespace
