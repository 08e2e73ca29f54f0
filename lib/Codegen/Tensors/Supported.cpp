//===- Supported.cpp - The ops and types that a program may have ----------===//

#include "Tensors/Supported.h"

#include "Host/Exchange.h"
#include "Host/RuntimeCalls.h"
#include "PassDetail.h"

#include "mlir/Dialect/Shard/IR/ShardDialect.h"
#include "mlir/Dialect/UB/IR/UBOps.h"

using namespace mlir;
using namespace mlir::tok;

bool tok::isSupported(Operation *op) {
  return isa_and_present<affine::AffineDialect, arith::ArithDialect,
                         linalg::LinalgDialect, math::MathDialect,
                         scf::SCFDialect, shard::ShardDialect,
                         tensor::TensorDialect, TokDialect>(op->getDialect()) ||
         isa<bufferization::AllocTensorOp,
             bufferization::MaterializeInDestinationOp, cf::AssertOp,
             func::FuncOp, func::ReturnOp, rt::CallOp, ub::PoisonOp,
             UnrealizedConversionCastOp>(op);
}

bool tok::isSupported(Type type) {
  if (auto tensor = dyn_cast<RankedTensorType>(type))
    return !tensor.getEncoding() &&
           getRuntimeElementType(tensor.getElementType());
  return type.isIntOrIndex() || getRuntimeElementType(type);
}
