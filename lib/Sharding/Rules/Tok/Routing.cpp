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

static ShardingRule getRouterGradRule(GroupedTopKGradOp op) {
  ShardingRule rule;
  rule.passLeadingDims(getRank(op.getLogits()) - 1, {0, 1, 2}, {0});
  return rule;
}

static SmallVector<Value> buildRouterGrad(GroupedTopKGradOp op,
                                          OpShard &shard) {
  shard.fillPadding(op.getIdsMutable().getOperandNumber(),
                    shard.getZeroAttr(op.getIds().getType().getElementType()));
  return shard.cloneOp()->getResults();
}

void tok::registerRoutingRules(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, TokDialect *) {
    attachRule<GroupedTopKOp, getRouterRule>(context);
    attachRule<GroupedTopKGradOp, getRouterGradRule, buildRouterGrad>(context);
  });
}
