//===- ExternalCalls.cpp - Calls of the host's functions ------------------===//

#include "Host/Exchange.h"
#include "Host/RuntimeCalls.h"
#include "PassDetail.h"
#include "Program.h"
#include "Tensors/Supported.h"

namespace mlir::tok {
#define GEN_PASS_DEF_LOWEREXTERNALCALLSPASS
#define GEN_PASS_DEF_PREPAREEXTERNALCALLSPASS
#include "tokir/Codegen/Passes.h.inc"
} // namespace mlir::tok

using namespace mlir;
using namespace mlir::tok;

static LogicalResult verifyCall(func::CallOp call) {
  for (Operation *parent = call->getParentOp(); !isa<func::FuncOp>(parent);
       parent = parent->getParentOp())
    if (!isa<scf::ForOp, scf::IfOp, scf::WhileOp>(parent))
      return call.emitOpError("cannot call a function with no body inside '")
             << parent->getName() << "'";
  for (Value value : llvm::concat<Value>(call.getOperands(), call.getResults()))
    if (!isSupported(value.getType()) ||
        !getRuntimeElementType(getElementTypeOrSelf(value)))
      return call.emitOpError("cannot pass the type ")
             << value.getType() << " to a function with no body";
  for (Type type : call.getResultTypes()) {
    auto tensor = dyn_cast<RankedTensorType>(type);
    if (!tensor || !(tensor.hasStaticShape() ||
                     llvm::is_contained(call.getOperandTypes(), type)))
      return call.emitOpError(
                 "expects a function with no body to give tensors of a "
                 "static shape or of an argument's type, but it gives ")
             << type;
  }
  return success();
}

static void prepare(func::CallOp call) {
  Emitter e(call);
  SmallVector<Value> outputs;
  for (Type type : call.getResultTypes()) {
    auto tensor = cast<RankedTensorType>(type);
    auto like = llvm::find_if(call.getOperands(),
                              [&](Value v) { return v.getType() == type; });
    Exprs sizes =
        tensor.hasStaticShape() ? Exprs(tensor.getShape()) : e.dims(*like);
    outputs.push_back(e.castTo(e.empty(sizes, tensor.getElementType()), type));
  }
  IRRewriter(e).replaceOpWithNewOp<rt::CallOp>(call, call.getResultTypes(),
                                               call.getCallee(),
                                               call.getOperands(), outputs);
}

/// The address of a `TokirBuffer` for each of `values`.
static Expr describe(Emitter &e, ValueRange values) {
  Exprs fields;
  for (Value value : values) {
    Type type = getElementTypeOrSelf(value);
    Exprs sizes;
    if (isa<MemRefType>(value.getType())) {
      fields.push_back(addressOf(e, value));
      sizes = e.dims(value);
    } else {
      // The low bytes of a field come first.
      Expr bits = e.signless(e(value));
      if (isa<FloatType>(type))
        bits = bits.bitcast(e.getIntegerType(type.getIntOrFloatBitWidth()));
      fields.push_back(stackArray(e, bits));
    }
    fields.append({static_cast<int>(*getRuntimeElementType(type)), sizes.size(),
                   stackArray(e, sizes)});
  }
  return stackArray(e, fields);
}

namespace {
struct PrepareExternalCalls
    : tok::impl::PrepareExternalCallsPassBase<PrepareExternalCalls> {
  void getDependentDialects(DialectRegistry &registry) const override {
    Base::getDependentDialects(registry);
    registry.insert<rt::TokRuntimeDialect>();
  }

  void runOnOperation() override {
    SymbolTable symbols(getOperation());
    for (auto function : getOperation().getOps<func::FuncOp>()) {
      for (auto call : collect<func::CallOp>(function)) {
        auto callee = symbols.lookup<func::FuncOp>(call.getCallee());
        if (!callee || !callee.isExternal())
          continue;
        if (failed(verifyCall(call)))
          return signalPassFailure();
        prepare(call);
      }
    }
    for (auto function : llvm::to_vector(getOperation().getOps<func::FuncOp>()))
      if (function.isExternal() && function.symbolKnownUseEmpty(getOperation()))
        function.erase();
  }
};

struct LowerExternalCalls
    : tok::impl::LowerExternalCallsPassBase<LowerExternalCalls> {
  void runOnOperation() override {
    auto calls = collectOwn<rt::CallOp>(getOperation());
    if (calls.empty())
      return markAllAnalysesPreserved();
    if (failed(verifyBufferized(getOperation())))
      return signalPassFailure();
    RuntimeCalls runtime(getOperation());
    MessageTable messages(getOperation());
    for (rt::CallOp call : calls) {
      Emitter e(call);
      int64_t message = messages.add(
          call.getLoc(), ("'" + call.getCallee() + "' failed").str());
      runtime.call(e, "tokirRtCallExternal",
                   {runtime.externalFunction(e, call.getCallee()),
                    describe(e, call.getInputs()),
                    describe(e, call.getOutputs()), message});
      call.erase();
    }
    messages.save();
  }
};
} // namespace
