//===- Exchange.h - Ops that become calls of the runtime --------*- C++ -*-===//

#ifndef TOKIR_LIB_CODEGEN_HOST_EXCHANGE_H
#define TOKIR_LIB_CODEGEN_HOST_EXCHANGE_H

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/Dialect.h"
#include "mlir/Interfaces/DestinationStyleOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "Codegen/Host/ExchangeDialect.h.inc"
#include "Codegen/Host/ExchangeEnums.h.inc"

#define GET_OP_CLASSES
#include "Codegen/Host/Exchange.h.inc"

namespace mlir::tok {

/// Replaces the shard dialect's collectives with exchanges, and its other ops
/// with what they compute.
LogicalResult prepareCollectives(ModuleOp module);

} // namespace mlir::tok

#endif // TOKIR_LIB_CODEGEN_HOST_EXCHANGE_H
