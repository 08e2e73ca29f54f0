//===- TokDialect.cpp - The tok dialect -----------------------------------===//

#include "Bytecode.h"
#include "CollectiveChecks.h"
#include "tokir/Dialect/Tok/IR/Tok.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Shard/IR/ShardDialect.h"
#include "mlir/Dialect/Shard/IR/ShardOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "mlir/Transforms/InliningUtils.h"

using namespace mlir;
using namespace mlir::tok;

#include "tokir/Dialect/Tok/IR/TokDialect.cpp.inc"
#include "tokir/Dialect/Tok/IR/TokInterfaces.cpp.inc"

#define GET_OP_CLASSES
#include "tokir/Dialect/Tok/IR/TokOps.cpp.inc"

namespace {
struct TokInlinerInterface : DialectInlinerInterface {
  using DialectInlinerInterface::DialectInlinerInterface;

  bool isLegalToInline(Operation *, Region *, bool, IRMapping &) const final {
    return true;
  }
};
} // namespace

void TokDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "tokir/Dialect/Tok/IR/TokOps.cpp.inc"
      >();
  registerAttributes();
  addInterfaces<TokBytecodeInterface, TokInlinerInterface>();
}

Operation *TokDialect::materializeConstant(OpBuilder &builder, Attribute value,
                                           Type type, Location loc) {
  return arith::ConstantOp::materialize(builder, value, type, loc);
}

LogicalResult TokDialect::verifyOperationAttribute(Operation *op,
                                                   NamedAttribute attr) {
  if (attr.getName() != kPartitionedAttrName)
    return success();
  if (!isa<FunctionOpInterface>(op) || !isa<UnitAttr>(attr.getValue()))
    return op->emitError() << "expected '" << kPartitionedAttrName
                           << "' to be a unit attribute of a function";
  auto verify = [](Operation *nested) -> WalkResult {
    return verifyCollective(nested);
  };
  return failure(op->walk(verify).wasInterrupted());
}

/// Checks an attribute of the argument or result at `index` of `function`.
static LogicalResult verifySignatureAttribute(Operation *function,
                                              bool isArgument, unsigned index,
                                              NamedAttribute attr) {
  auto signature = dyn_cast<FunctionOpInterface>(function);
  if (!signature)
    return success();
  Type type = isArgument ? signature.getArgumentTypes()[index]
                         : signature.getResultTypes()[index];
  auto emitError = [&] {
    return function->emitError()
           << "'" << attr.getName().strref() << "' on "
           << (isArgument ? "argument " : "result ") << index << ": ";
  };

  if (attr.getName() == TokDialect::kShardingAttrName) {
    auto sharding = dyn_cast<ShardingAttr>(attr.getValue());
    if (!sharding)
      return emitError() << "expected a #tok.sharding";
    return sharding.verifyUse(type, function, emitError);
  }

  auto tensorType = dyn_cast<RankedTensorType>(type);
  if (attr.getName() == TokDialect::kDonateAttrName) {
    if (!isArgument || !tensorType || !isa<UnitAttr>(attr.getValue()))
      return emitError() << "expected a unit attribute of a tensor argument";
    return success();
  }

  if (attr.getName() == TokDialect::kGlobalTypeAttrName) {
    auto typeAttr = dyn_cast<TypeAttr>(attr.getValue());
    auto global =
        typeAttr ? dyn_cast<RankedTensorType>(typeAttr.getValue()) : nullptr;
    if (!global || !tensorType || global.getRank() != tensorType.getRank() ||
        global.getElementType() != tensorType.getElementType())
      return emitError()
             << "expected a tensor type with the rank and elements of " << type;
    return success();
  }

  return emitError() << "unknown attribute";
}

LogicalResult TokDialect::verifyRegionArgAttribute(Operation *op, unsigned,
                                                   unsigned index,
                                                   NamedAttribute attr) {
  return verifySignatureAttribute(op, /*isArgument=*/true, index, attr);
}

LogicalResult TokDialect::verifyRegionResultAttribute(Operation *op, unsigned,
                                                      unsigned index,
                                                      NamedAttribute attr) {
  return verifySignatureAttribute(op, /*isArgument=*/false, index, attr);
}
