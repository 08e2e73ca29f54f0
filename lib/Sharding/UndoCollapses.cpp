//===- UndoCollapses.cpp - Splits that a reshape would lose ---------------===//
//
// Front ends merge the batch with the heads to fit `linalg.batch_matmul`. No
// layout describes a merged dimension whose inner part is split, but a
// `linalg.generic` can keep the two apart.
//
//===----------------------------------------------------------------------===//

#include "ShardingGraph.h"

#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Tensor/Transforms/Transforms.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

using namespace mlir;
using namespace mlir::tok;

static bool losesSplit(const Grid &grid, const Node &node) {
  for (auto [dim, axes] : llvm::enumerate(node.operands[0]->layout.dims)) {
    int64_t numShards = grid.getNumShards(axes);
    const Factor *factor = node.rule.findFactor(operandDim(0, dim));
    if (numShards > 1 &&
        (!factor || (factor->canSplit && !factor->canSplit(numShards))))
      return true;
  }
  return false;
}

/// Adds `collapse` and the ops after it, if they are linalg ops that lead to
/// nothing but expansions.
static void addOpsUntilExpanded(Operation *collapse,
                                SetVector<Operation *> &all) {
  SetVector<Operation *> ops;
  ops.insert(collapse);
  for (size_t next = 0; next < ops.size(); ++next) {
    Operation *op = ops[next];
    if (op->hasAttr(kResultShardingsAttr) ||
        (next > 0 && !isa<linalg::LinalgOp, tensor::ExpandShapeOp>(op)))
      return;
    if (!isa<tensor::ExpandShapeOp>(op))
      for (Operation *user : op->getUsers())
        if (!isa<tensor::DimOp>(user))
          ops.insert(user);
  }
  all.insert_range(ops);
}

bool tok::undoCollapses(const ShardingGraph &graph) {
  SetVector<Operation *> ops;
  for (const Node &node : graph.getNodes())
    if (isa_and_present<tensor::CollapseShapeOp>(node.op) &&
        losesSplit(graph.getGrid(), node))
      addOpsUntilExpanded(node.op, ops);
  if (ops.empty())
    return false;

  MLIRContext *context = ops.front()->getContext();
  RewritePatternSet patterns(context);
  linalg::populateFoldReshapeOpsByExpansionPatterns(
      patterns,
      [](OpOperand *use) { return isa<linalg::LinalgOp>(use->getOwner()); });
  // The results' initial values are made in the new shape, and stay free to
  // split.
  linalg::FillOp::getCanonicalizationPatterns(patterns, context);
  tensor::populateFoldTensorEmptyPatterns(patterns);
  tensor::ExpandShapeOp::getCanonicalizationPatterns(patterns, context);

  bool changed = false;
  llvm::MapVector<Operation *, SmallVector<Operation *>> opsOfFunction;
  for (Operation *op : ops)
    opsOfFunction[op->getParentOfType<FunctionOpInterface>()].push_back(op);
  FrozenRewritePatternSet frozen(std::move(patterns));
  for (auto &[function, own] : opsOfFunction) {
    bool changedHere = false;
    (void)applyOpPatternsGreedily(
        own, frozen,
        GreedyRewriteConfig().setStrictness(
            GreedyRewriteStrictness::ExistingAndNewOps),
        &changedHere);
    changed |= changedHere;
  }
  return changed;
}
