//===- Grids.h - The grids that a program can run on ------------*- C++ -*-===//

#ifndef TOKIR_LIB_SUPPORT_GRIDS_H
#define TOKIR_LIB_SUPPORT_GRIDS_H

#include "mlir/Dialect/Shard/IR/ShardOps.h"

namespace mlir::tok {

/// Reports a grid whose ranks are unknown, none, or too many to count in i32.
LogicalResult verifyGrid(shard::GridOp grid);

} // namespace mlir::tok

#endif // TOKIR_LIB_SUPPORT_GRIDS_H
