//===- ReshardPlan.h - From any layout to any other -------------*- C++ -*-===//
//
// Plans the steps between two layouts of a tensor, and prices them.
//
//===----------------------------------------------------------------------===//

#ifndef TOKIR_LIB_SHARDING_RESHARDPLAN_H
#define TOKIR_LIB_SHARDING_RESHARDPLAN_H

#include "tokir/Sharding/Layout.h"

namespace mlir::tok {

struct ReshardStep {
  enum Kind {
    Slice,
    ReduceScatter,
    AllToAll,
    AllReduce,
    AllGather,
    /// Zeroes the tensor on all ranks but the first, which makes it partial.
    CountOnce
  };
  static constexpr int64_t kNoDim = -1;

  Kind kind;
  Axes axes;
  /// The dimension that `axes` cease to split, and the one they come to split.
  int64_t fromDim;
  int64_t toDim;
  /// The layout after the step.
  Layout layout;
};

/// Steps that shrink the tensor come as early as they can, and steps that grow
/// it as late. Axes of size 1 appear in no step.
SmallVector<ReshardStep> planReshard(const Grid &grid, ArrayRef<int64_t> shape,
                                     const Layout &from, const Layout &to);

/// What starting a collective costs, in bytes, so that fewer is better too.
constexpr double kLatencyBytes = 1024;

/// The size of one shard, with a guess for each dynamic dimension.
double estimateBytes(const Grid &grid, RankedTensorType type,
                     const Layout &layout);

/// The price, in bytes, of the collectives between `from` and `to`.
double getReshardCost(const Grid &grid, RankedTensorType type,
                      const Layout &from, const Layout &to);

} // namespace mlir::tok

#endif // TOKIR_LIB_SHARDING_RESHARDPLAN_H
