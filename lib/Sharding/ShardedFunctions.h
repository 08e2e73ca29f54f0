//===- ShardedFunctions.h - Which functions are to be split -----*- C++ -*-===//

#ifndef TOKIR_LIB_SHARDING_SHARDEDFUNCTIONS_H
#define TOKIR_LIB_SHARDING_SHARDEDFUNCTIONS_H

#include "tokir/Sharding/Layout.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "llvm/ADT/MapVector.h"

namespace mlir::tok {

using ShardedFunctions = llvm::MapVector<FunctionOpInterface, Grid>;

/// Calls `visit` for `root` and each module in it that has sharded functions:
/// those that hold a sharding and are not yet partitioned, and all that call
/// them. Reports whatever would keep one from being partitioned.
LogicalResult visitShardedModules(
    ModuleOp root,
    function_ref<void(Operation *module, ShardedFunctions &)> visit);

/// Gives each call from a sharded function to a plain one a private callee of
/// its own, and adds that to `sharded`. Calls then do not constrain each other,
/// and other callers see no change.
void specializeCallees(Operation *module, ShardedFunctions &sharded);

} // namespace mlir::tok

#endif // TOKIR_LIB_SHARDING_SHARDEDFUNCTIONS_H
