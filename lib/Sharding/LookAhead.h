//===- LookAhead.h - Choices that look past one op --------------*- C++ -*-===//
//
// Propagation gives each op the assignment that is cheapest for that op alone.
// It cannot see that three matmuls would share one gather, or that a split will
// cost a large all-reduce further on.
//
//===----------------------------------------------------------------------===//

#ifndef TOKIR_LIB_SHARDING_LOOKAHEAD_H
#define TOKIR_LIB_SHARDING_LOOKAHEAD_H

#include "ShardingGraph.h"

namespace mlir::tok {

/// The price, in bytes, of all the collectives that partition will insert.
double estimateTraffic(const ShardingGraph &graph);

/// An operand, and the layout that it should be moved to for its op.
struct Move {
  OpOperand *use;
  Layout layout;
};

/// Searches for assignments that together send less than the graph's, and that
/// split no op's work fewer ways. Returns the moves that they need, if there
/// are such assignments.
SmallVector<Move, 0> findBetterMoves(const ShardingGraph &graph);

} // namespace mlir::tok

#endif // TOKIR_LIB_SHARDING_LOOKAHEAD_H
