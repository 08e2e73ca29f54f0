//===- LowerCollectives.cpp - Collectives as calls of the runtime ---------===//

#include "Host/Exchange.h"
#include "Host/RuntimeCalls.h"
#include "PassDetail.h"
#include "tokir/Conversion/Passes.h"

namespace mlir::tok {
#define GEN_PASS_DEF_LOWERCOLLECTIVESPASS
#include "tokir/Conversion/Passes.h.inc"
} // namespace mlir::tok

using namespace mlir;
using namespace mlir::tok;

static_assert(static_cast<int>(rt::Reduction::Sum) == TokirReduceSum &&
              static_cast<int>(rt::Reduction::Max) == TokirReduceMax &&
              static_cast<int>(rt::Reduction::Min) == TokirReduceMin);

static StringRef getRuntimeFunction(rt::ExchangeKind kind) {
  switch (kind) {
  case rt::ExchangeKind::AllReduce:
    return "tokirRtAllReduce";
  case rt::ExchangeKind::ReduceScatter:
    return "tokirRtReduceScatter";
  case rt::ExchangeKind::AllGather:
    return "tokirRtAllGather";
  case rt::ExchangeKind::AllToAll:
    return "tokirRtAllToAll";
  }
  llvm_unreachable("unknown exchange");
}

static void lowerExchange(rt::ExchangeOp op, RuntimeCalls &runtime) {
  Emitter e(op);
  Value input = op.getInput(), output = op.getOutput();
  Type type = getElementTypeOrSelf(input);
  if (op.hasPureTensorSemantics()) {
    output = e.allocate(e.dims(output), type);
    input = e.toBuffer(input);
  }

  Expr group = runtime.constant(e, [&](Emitter &data) -> Exprs {
    return {op.getGrid().size(), runtime.integers(data, op.getGrid()),
            op.getAxes().size(),
            runtime.integers(data, llvm::to_vector_of<int64_t>(op.getAxes()))};
  });
  Exprs arguments = {group, addressOf(e, input), addressOf(e, output),
                     e(op.getCount()),
                     static_cast<int>(*getRuntimeElementType(type))};
  if (std::optional<rt::Reduction> reduction = op.getReduction())
    arguments.push_back(static_cast<int>(*reduction));
  runtime.call(e, getRuntimeFunction(op.getKind()), arguments);

  if (op.hasPureTensorSemantics())
    op->replaceAllUsesWith(e.castTo(e.toTensor(output), op->getResultTypes()));
  op.erase();
}

namespace {
struct LowerCollectives
    : tok::impl::LowerCollectivesPassBase<LowerCollectives> {
  void getDependentDialects(DialectRegistry &registry) const override {
    Base::getDependentDialects(registry);
    registry.insert<rt::TokRuntimeDialect>();
  }

  void runOnOperation() override {
    if (failed(prepareCollectives(getOperation())))
      return signalPassFailure();
    RuntimeCalls runtime(getOperation());
    for (auto exchange : collectOwn<rt::ExchangeOp>(getOperation()))
      lowerExchange(exchange, runtime);
  }
};
} // namespace
