//===- Exchange.cpp - A collective, as the runtime has it -----------------===//

#include "Host/Exchange.h"

#include "Host/RuntimeCalls.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Bufferization/IR/DstBufferizableOpInterfaceImpl.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::bufferization;
using namespace mlir::tok;
using namespace mlir::tok::rt;

#include "Host/ExchangeDialect.cpp.inc"
#include "Host/ExchangeEnums.cpp.inc"

#define GET_OP_CLASSES
#include "Host/Exchange.cpp.inc"

static bool isPacked(Type type) {
  auto buffer = dyn_cast<MemRefType>(type);
  return !buffer || buffer.getLayout().isIdentity();
}

LogicalResult ExchangeOp::verify() {
  bool reduces = getKind() == ExchangeKind::AllReduce ||
                 getKind() == ExchangeKind::ReduceScatter;
  if (reduces != getReduction().has_value())
    return emitOpError("expects a reduction if and only if it reduces");
  if (!hasPureTensorSemantics() && !hasPureBufferSemantics())
    return emitOpError("expects two tensors or two buffers");
  if (!llvm::all_of(getOperandTypes(), isPacked))
    return emitOpError("expects packed buffers");
  Type type = getElementTypeOrSelf(getInput());
  if (!getRuntimeElementType(type) || type != getElementTypeOrSelf(getOutput()))
    return emitOpError("expects one element type that the runtime knows");
  return success();
}

void ExchangeOp::getEffects(
    SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  // All ranks run one program, so they agree on any exchange that is dropped.
  if (hasPureTensorSemantics())
    return;
  effects.emplace_back(MemoryEffects::Read::get(), &getInputMutable());
  effects.emplace_back(MemoryEffects::Write::get(), &getOutputMutable());
}

namespace {
// An external model overrides a default by hiding it.
// NOLINTBEGIN(bugprone-derived-method-shadowing-base-method)
struct ExchangeBufferization
    : DstBufferizableOpInterfaceExternalModel<ExchangeBufferization,
                                              ExchangeOp> {
  bool bufferizesToMemoryRead(Operation *op, OpOperand &operand,
                              const AnalysisState &) const {
    return !cast<ExchangeOp>(op).isDpsInit(&operand);
  }

  LogicalResult bufferize(Operation *op, RewriterBase &rewriter,
                          const BufferizationOptions &options,
                          BufferizationState &state) const {
    auto exchange = cast<ExchangeOp>(op);
    FailureOr<Value> input =
        getBuffer(rewriter, exchange.getInput(), options, state);
    FailureOr<Value> output =
        getBuffer(rewriter, exchange.getOutput(), options, state);
    if (failed(input) || failed(output))
      return failure();

    // The runtime knows no strides, so a view goes through a copy.
    Emitter e(op->getLoc(), rewriter);
    auto getPacked = [&](Value buffer) -> Value {
      if (isPacked(buffer.getType()))
        return buffer;
      return e.allocate(e.dims(buffer), getElementTypeOrSelf(buffer));
    };
    Value sent = getPacked(*input), received = getPacked(*output);
    if (sent != *input)
      memref::CopyOp::create(e, *input, sent);
    ExchangeOp::create(e, TypeRange(), {exchange.getCount(), sent, received},
                       op->getAttrDictionary().getValue());
    if (received != *output)
      memref::CopyOp::create(e, received, *output);
    replaceOpWithBufferizedValues(rewriter, op, *output);
    return success();
  }
};
// NOLINTEND(bugprone-derived-method-shadowing-base-method)
} // namespace

void TokRuntimeDialect::initialize() {
  addOperations<ExchangeOp>();
  ExchangeOp::attachInterface<ExchangeBufferization>(*getContext());
}
