//===- Routing.cpp - Rules for the router and its gradient ----------------===//

#include "Sharding/Rules/Rules.h"
#include "tokir/Dialect/Tok/IR/Tok.h"

using namespace mlir;
using namespace mlir::tok;

static ShardingRule getRouterRule(Operation *op) {
  ShardingRule rule;
  rule.passLeadingDims(getRank(op->getOperand(0)) - 1, {0}, {0, 1});
  return rule;
}

/// All tensors of the op have a row for each token.
static ShardingRule getChosenRule(Operation *op) {
  ShardingRule rule;
  rule.passLeadingDims(getRank(op->getResult(0)) - 1,
                       llvm::to_vector(llvm::seq(op->getNumOperands())), {0});
  return rule;
}

template <typename OpT>
static SmallVector<Value> buildChosen(OpT op, OpShard &shard) {
  shard.fillPadding(op.getIdsMutable().getOperandNumber(),
                    shard.getZeroAttr(op.getIds().getType().getElementType()));
  return shard.cloneOp()->getResults();
}

void tok::registerRoutingRules(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, TokDialect *) {
    attachRule<GroupedTopKOp, getRouterRule>(context);
    attachRule<RouteWeightsOp, getChosenRule, buildChosen<RouteWeightsOp>>(
        context);
    attachRule<GroupedTopKGradOp, getChosenRule,
               buildChosen<GroupedTopKGradOp>>(context);
  });
}
