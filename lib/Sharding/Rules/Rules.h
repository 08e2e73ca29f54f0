//===- Rules.h - The sharding rules, by family of op ------------*- C++ -*-===//

#ifndef TOKIR_LIB_SHARDING_RULES_RULES_H
#define TOKIR_LIB_SHARDING_RULES_RULES_H

#include "Support/Tensors.h"
#include "tokir/Sharding/ShardingInterface.h"

namespace mlir::tok {

void registerDispatchRules(DialectRegistry &registry);
void registerElementwiseRules(DialectRegistry &registry);
void registerEmbeddingRules(DialectRegistry &registry);
void registerLinalgRules(DialectRegistry &registry);
void registerLogProbsRules(DialectRegistry &registry);
void registerLogitsRules(DialectRegistry &registry);
void registerPackingRules(DialectRegistry &registry);
void registerReshapeRules(DialectRegistry &registry);
void registerRoutingRules(DialectRegistry &registry);
void registerSamplingRules(DialectRegistry &registry);
void registerSliceRules(DialectRegistry &registry);
void registerSoftmaxRule(DialectRegistry &registry);

/// The operands in which an arith op, on scalars or tensors, is jointly linear.
SmallVector<unsigned, 2> getLinearOperands(Operation *op);

/// Gives `OpT` the rule that `getRule(OpT)` returns. `build(OpT, OpShard &)`
/// builds its shards, unless a copy of the op will do.
template <typename OpT, auto getRule, auto build = nullptr>
struct RuleModel
    : ShardingRuleOpInterface::FallbackModel<RuleModel<OpT, getRule, build>> {
  ShardingRule getShardingRule(Operation *op) const {
    return getRule(narrow(op));
  }

  SmallVector<Value> buildShard(Operation *op, OpShard &shard) const {
    if constexpr (std::is_null_pointer_v<decltype(build)>)
      return shard.cloneOp()->getResults();
    else
      return build(narrow(op), shard);
  }

private:
  static OpT narrow(Operation *op) {
    if constexpr (std::is_pointer_v<OpT>)
      return op;
    else
      return cast<OpT>(op);
  }
};

template <typename OpT, auto getRule, auto build = nullptr>
void attachRule(MLIRContext *context) {
  OperationName(OpT::getOperationName(), context)
      .attachInterface<RuleModel<OpT, getRule, build>>();
}

/// Attaches `Model` to each op of `dialect` whose name `matches`.
template <typename Model, typename Predicate>
void attachToAll(Dialect *dialect, Predicate matches) {
  for (RegisteredOperationName name :
       dialect->getContext()->getRegisteredOperations())
    if (&name.getDialect() == dialect && matches(name))
      name.attachInterface<Model>();
}

} // namespace mlir::tok

#endif // TOKIR_LIB_SHARDING_RULES_RULES_H
