//===- Annotations.h - Layouts as they are written in the IR ----*- C++ -*-===//

#ifndef TOKIR_LIB_SHARDING_ANNOTATIONS_H
#define TOKIR_LIB_SHARDING_ANNOTATIONS_H

#include "tokir/Dialect/Tok/IR/Tok.h"
#include "tokir/Sharding/Layout.h"

#include "mlir/Interfaces/FunctionInterfaces.h"
#include "llvm/ADT/SetVector.h"

namespace mlir::tok {

/// What propagation writes on an op: an array with the sharding of each result
/// that is a ranked tensor, and the same for the values that a loop carries.
constexpr llvm::StringLiteral kResultShardingsAttr = "tok.result_shardings";
constexpr llvm::StringLiteral kIterShardingsAttr = "tok.iter_shardings";

/// The layout of a value of `type`. Without a sharding it is whole.
Layout getLayout(ShardingAttr sharding, Type type);
ShardingAttr getAttr(const Grid &grid, const Layout &layout);

// These return null where nothing is written.
ShardingAttr getArgumentSharding(FunctionOpInterface function, unsigned index);
ShardingAttr getResultSharding(FunctionOpInterface function, unsigned index);
/// For an op's result or a value that a loop carries. The op must have passed
/// `verifyAnnotations`.
ShardingAttr getAnnotation(Value value);

/// Checks the shardings on `op`, and appends them to `found`.
LogicalResult verifyAnnotations(Operation *op,
                                SmallVectorImpl<ShardingAttr> &found);

/// The arguments that a loop carries. For `scf.while`, those of both regions.
SmallVector<Value> getCarriedValues(Operation *op);

/// The function that `op` calls with all its operands, or null.
StringAttr getCalleeName(Operation *op);

/// The values from outside that the regions of `op` use.
SetVector<Value> getCapturedValues(Operation *op);

} // namespace mlir::tok

#endif // TOKIR_LIB_SHARDING_ANNOTATIONS_H
