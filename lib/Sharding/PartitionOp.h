//===- PartitionOp.h - Splits one op by its rule ----------------*- C++ -*-===//

#ifndef TOKIR_LIB_SHARDING_PARTITIONOP_H
#define TOKIR_LIB_SHARDING_PARTITIONOP_H

#include "ShardMap.h"

namespace mlir::tok {

/// Builds one rank's part of `op`, and defines its results in `shards`, in the
/// layouts that the op gives them.
void partitionByRule(Operation *op, OpBuilder &builder, const Grid &grid,
                     ShardMap &shards);

/// "operand 1 of tok.embedding", for the reason of a collective.
std::string nameOperand(Operation *op, unsigned index);

} // namespace mlir::tok

#endif // TOKIR_LIB_SHARDING_PARTITIONOP_H
