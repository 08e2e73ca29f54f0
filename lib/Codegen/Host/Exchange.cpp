//===- Exchange.cpp - Ops that become calls of the runtime ----------------===//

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

LogicalResult CallOp::verify() {
  for (Type type : getOperandTypes())
    if (!isPacked(type) || !getRuntimeElementType(getElementTypeOrSelf(type)) ||
        (isa<ShapedType>(type) && !isa<RankedTensorType, MemRefType>(type)))
      return emitOpError("cannot pass the type ") << type;
  return success();
}

namespace {
// An external model overrides a default by hiding it.
// NOLINTBEGIN(bugprone-derived-method-shadowing-base-method)
template <typename OpT>
struct PackedBufferization
    : DstBufferizableOpInterfaceExternalModel<PackedBufferization<OpT>, OpT> {
  bool bufferizesToMemoryRead(Operation *op, OpOperand &operand,
                              const AnalysisState &) const {
    return !cast<OpT>(op).isDpsInit(&operand);
  }

  LogicalResult bufferize(Operation *op, RewriterBase &rewriter,
                          const BufferizationOptions &options,
                          BufferizationState &state) const {
    Emitter e(op->getLoc(), rewriter);
    SmallVector<Value> operands, outputs, received;
    for (OpOperand &operand : op->getOpOperands()) {
      Value &packed = operands.emplace_back(operand.get());
      if (!isa<TensorType>(packed.getType()))
        continue;
      FailureOr<Value> buffer = getBuffer(rewriter, packed, options, state);
      if (failed(buffer))
        return failure();
      // The runtime knows no strides, so a view goes through a copy.
      packed = isPacked(buffer->getType())
                   ? *buffer
                   : e.allocate(e.dims(*buffer), getElementTypeOrSelf(*buffer));
      if (cast<OpT>(op).isDpsInit(&operand)) {
        outputs.push_back(*buffer);
        received.push_back(packed);
      } else if (packed != *buffer) {
        memref::CopyOp::create(e, *buffer, packed);
      }
    }
    OpT::create(e, TypeRange(), operands, op->getAttrDictionary().getValue());
    for (auto [packed, output] : llvm::zip_equal(received, outputs))
      if (packed != output)
        memref::CopyOp::create(e, packed, output);
    replaceOpWithBufferizedValues(rewriter, op, outputs);
    return success();
  }
};
// NOLINTEND(bugprone-derived-method-shadowing-base-method)
} // namespace

void TokRuntimeDialect::initialize() {
  addOperations<CallOp, ExchangeOp>();
  CallOp::attachInterface<PackedBufferization<CallOp>>(*getContext());
  ExchangeOp::attachInterface<PackedBufferization<ExchangeOp>>(*getContext());
}
