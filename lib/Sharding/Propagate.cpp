//===- Propagate.cpp - A sharding for every value -------------------------===//
//
// A layout that the user has not fixed starts whole and only gains axes, so
// the sweeps reach a fixed point. Forwards, a result takes the split that its
// op gives it. Backwards, an operand takes the split that a user wants, but
// only if no other user would have to gather it again: slicing a whole tensor
// is free.
//
//===----------------------------------------------------------------------===//

#include "ShardedFunctions.h"
#include "ShardingGraph.h"
#include "tokir/Sharding/Passes.h"

namespace mlir::tok {
#define GEN_PASS_DEF_SHARDPROPAGATEPASS
#include "tokir/Sharding/Passes.h.inc"
} // namespace mlir::tok

using namespace mlir;
using namespace mlir::tok;

static void propagateForwards(ShardingGraph &graph) {
  const Grid &grid = graph.getGrid();
  for (bool changed = true; std::exchange(changed, false);) {
    for (const Node &node : graph.getNodes()) {
      Assignment assignment = node.assign(grid);
      for (auto [slot, layout] : llvm::zip(node.results, assignment.results))
        changed |= slot && slot->refine(grid, layout);
    }
  }
}

/// The axes that could be added to `factor` with no communication, in this op
/// or after it.
static AxisSet getHarmlessAxes(const Grid &grid, const Node &node,
                               const Factor &factor, const Axes &current,
                               AxisSet used) {
  if (factor.kind != FactorKind::PassThrough)
    return 0;
  AxisSet harmless = 0;
  for (auto [axis, size] : llvm::enumerate(grid.shape))
    if (!factor.canSplit || factor.canSplit(grid.getNumShards(current) * size))
      harmless |= toSet(axis);
  for (auto [isResult, tensor, dim] : factor.dims)
    if (isResult)
      harmless &= ~node.results[tensor]->avoided[dim];
  return harmless & ~used;
}

/// Tells the operands of `node` what it avoids. Returns whether that was news.
static bool noteAvoidedAxes(const Grid &grid, const Node &node,
                            const Assignment &assignment) {
  AxisSet used = assignment.carried;
  for (const Axes &axes : assignment.factorAxes)
    used |= toSet(axes);

  SmallVector<SmallVector<AxisSet>> accepted;
  for (const Layout &layout : assignment.operands)
    accepted.emplace_back(layout.dims.size(), 0);
  for (auto [factor, axes] :
       llvm::zip(node.rule.factors, assignment.factorAxes)) {
    AxisSet harmless = getHarmlessAxes(grid, node, factor, axes, used);
    for (auto [isResult, tensor, dim] : factor.dims)
      if (!isResult)
        accepted[tensor][dim] = toSet(axes) | harmless;
  }

  bool changed = false;
  for (auto [slot, acceptedByDim] : llvm::zip(node.operands, accepted)) {
    for (auto [dim, axes] : llvm::enumerate(acceptedByDim)) {
      changed |= (~axes & ~slot->avoided[dim]) != 0;
      slot->avoided[dim] |= ~axes;
    }
  }
  return changed;
}

static void findAvoidedAxes(ShardingGraph &graph) {
  for (Slot &slot : graph.getSlots()) {
    slot.avoided.clear();
    for (const Axes &axes : slot.layout.dims)
      slot.avoided.push_back(slot.isFixed ? ~toSet(axes) : slot.layout.partial);
  }
  const Grid &grid = graph.getGrid();
  for (bool changed = true; std::exchange(changed, false);)
    for (const Node &node : llvm::reverse(graph.getNodes()))
      changed |= noteAvoidedAxes(grid, node, node.assign(grid));
}

/// Returns whether any layout changed.
static bool propagateBackwards(ShardingGraph &graph) {
  findAvoidedAxes(graph);
  const Grid &grid = graph.getGrid();
  bool changed = false;
  for (const Node &node : llvm::reverse(graph.getNodes())) {
    Assignment assignment = node.assign(grid);
    for (auto [slot, layout] : llvm::zip(node.operands, assignment.operands))
      changed |= slot && slot->refine(grid, layout, slot->avoided);
  }
  return changed;
}

static void propagate(ShardingGraph &graph) {
  propagateForwards(graph);
  // Before the backward sweeps: or a split result would reach each term of a
  // sum, and each would be reduced on its own.
  placeReductions(graph);
  while (propagateBackwards(graph))
    propagateForwards(graph);
}

namespace {
struct ShardPropagatePass
    : tok::impl::ShardPropagatePassBase<ShardPropagatePass> {
  void runOnOperation() override {
    FailureOr<ShardedFunctions> sharded = findShardedFunctions(getOperation());
    if (failed(sharded))
      return signalPassFailure();
    if (sharded->empty())
      return markAllAnalysesPreserved();
    specializeCallees(getOperation(), *sharded);

    llvm::MapVector<Attribute, SmallVector<func::FuncOp>> functionsOfGrid;
    for (auto &[function, grid] : *sharded)
      functionsOfGrid[grid.name].push_back(function);
    for (auto &[name, functions] : functionsOfGrid) {
      ShardingGraph graph(sharded->lookup(functions.front()), functions);
      propagate(graph);
      graph.annotate();
    }
  }
};
} // namespace
