//===- Assignment.h - The best split of one op ------------------*- C++ -*-===//
//
// Chooses the grid axes for each factor of an op. Propagation and partition
// both ask here, so they agree without anything being recorded on the op.
//
//===----------------------------------------------------------------------===//

#ifndef TOKIR_LIB_SHARDING_ASSIGNMENT_H
#define TOKIR_LIB_SHARDING_ASSIGNMENT_H

#include "tokir/Sharding/Layout.h"
#include "tokir/Sharding/ShardingRule.h"

namespace mlir::tok {

/// What is known of a tensor's layout.
struct TensorState {
  /// Takes on what it can of `proposal`, without giving up any axis. `avoided`
  /// is empty, or has for each dimension the axes that must not split it.
  /// Returns whether the layout changed.
  bool refine(const Grid &grid, const Layout &proposal,
              ArrayRef<AxisSet> avoided = {});

  RankedTensorType type;
  Layout layout;
  /// Propagation may still add axes to a layout that is not fixed.
  bool isFixed = true;
};

struct Assignment {
  /// How many ways the op's work is split.
  int64_t getNumShards(const Grid &grid) const;

  SmallVector<Axes> factorAxes;
  /// The axes of the partial sums that pass through the op, and of those that
  /// arise in it.
  AxisSet carried = 0;
  AxisSet reduced = 0;
  /// The layouts in which the op then takes its operands and gives its results.
  SmallVector<Layout> operands;
  SmallVector<Layout> results;
  /// The price, in bytes, of the op's own collectives.
  double mergeCost = 0;
};

/// Returns the assignment that communicates least, and among those the one that
/// splits most. A value that is not a ranked tensor has a null state.
Assignment chooseAssignment(const Grid &grid, const ShardingRule &rule,
                            ArrayRef<TensorState *> operands,
                            ArrayRef<TensorState *> results);

/// Visits each assignment that carries the partial sums over `carried`, and
/// that splits each factor as its tensors are split, or as `getOffers` says.
void visitAssignments(const Grid &grid, const ShardingRule &rule,
                      ArrayRef<TensorState *> operands,
                      ArrayRef<TensorState *> results, AxisSet carried,
                      function_ref<ArrayRef<Axes>(const Factor &)> getOffers,
                      function_ref<void(Assignment)> visit);

/// Whether all of these tensors could be partial sums.
bool areSummable(ArrayRef<TensorState *> tensors);

} // namespace mlir::tok

#endif // TOKIR_LIB_SHARDING_ASSIGNMENT_H
