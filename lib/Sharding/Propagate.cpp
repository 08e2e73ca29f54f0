//===- Propagate.cpp - A sharding for every value -------------------------===//
//
// A layout that the user has not fixed starts whole and only gains axes, so
// the sweeps reach a fixed point. Forwards, a result takes the split that its
// op gives it. Backwards, an operand takes the split that a user wants, but
// only if no other user would have to gather it again: slicing a whole tensor
// is free.
//
//===----------------------------------------------------------------------===//

#include "LookAhead.h"
#include "ShardedFunctions.h"
#include "tokir/Sharding/Passes.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Shard/IR/ShardOps.h"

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

static std::unique_ptr<ShardingGraph>
propagate(const Grid &grid, ArrayRef<FunctionOpInterface> functions) {
  auto graph = std::make_unique<ShardingGraph>(grid, functions);
  propagateForwards(*graph);
  // Before the backward sweeps: or a split result would reach each term of a
  // sum, and each would be reduced on its own.
  placeReductions(*graph);
  while (propagateBackwards(*graph))
    propagateForwards(*graph);
  return graph;
}

static shard::ShardOp pinUse(const Grid &grid, const Move &move) {
  Operation *user = move.use->getOwner();
  ImplicitLocOpBuilder builder(user->getLoc(), user);
  auto sharding = shard::ShardingOp::create(
      builder, grid.name, getAttr(grid, move.layout).getSplitAxes());
  auto pin = shard::ShardOp::create(builder, move.use->get(), sharding,
                                    /*annotate_for_users=*/true);
  move.use->set(pin);
  return pin;
}

static void unpin(shard::ShardOp pin) {
  Operation *sharding = pin.getSharding().getDefiningOp();
  pin.replaceAllUsesWith(pin.getSrc());
  pin.erase();
  sharding->erase();
}

static void annotate(const Grid &grid,
                     ArrayRef<FunctionOpInterface> functions) {
  std::unique_ptr<ShardingGraph> graph = propagate(grid, functions);
  // A split that is kept may reach further collapses.
  constexpr int kMaxRounds = 4;
  for (int round = 0; round < kMaxRounds && undoCollapses(*graph); ++round)
    graph = propagate(grid, functions);

  // Better moves are written as a user would write them, so that partition
  // needs no other record of them.
  auto pins =
      llvm::map_to_vector(findBetterMoves(*graph),
                          [&](const Move &move) { return pinUse(grid, move); });
  if (!pins.empty()) {
    std::unique_ptr<ShardingGraph> pinned = propagate(grid, functions);
    if (estimateTraffic(*pinned) < estimateTraffic(*graph))
      graph = std::move(pinned);
    else
      llvm::for_each(pins, unpin);
  }
  graph->annotate();
}

static void annotateModule(Operation *module, ShardedFunctions &sharded) {
  specializeCallees(module, sharded);
  llvm::MapVector<Attribute, SmallVector<FunctionOpInterface>> functionsOfGrid;
  for (auto &[function, grid] : sharded)
    functionsOfGrid[grid.name].push_back(function);
  for (auto &[name, functions] : functionsOfGrid)
    annotate(sharded.lookup(functions.front()), functions);
}

namespace {
struct ShardPropagatePass
    : tok::impl::ShardPropagatePassBase<ShardPropagatePass> {
  void runOnOperation() override {
    getOperation().walk([](Operation *op) {
      if (op->hasAttr(TokDialect::kShardingAttrName))
        op->emitWarning("'tok.sharding' means nothing on an op: put it on a "
                        "function's argument or result, or use 'shard.shard'");
    });
    if (failed(visitShardedModules(getOperation(), annotateModule)))
      signalPassFailure();
  }
};
} // namespace
