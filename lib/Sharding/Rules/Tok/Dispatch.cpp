//===- Dispatch.cpp - Rules for the way to the experts and back -----------===//
//
// The segments are one factor, as they are for packing. With a single segment
// any row may belong to any token, so a plan is never split, and a shard of the
// rows gives a partial sum for every token.
//
//===----------------------------------------------------------------------===//

#include "Segments.h"
#include "Sharding/Rules/Rules.h"
#include "tokir/Dialect/Tok/IR/Tok.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::tok;

/// Copies `op` for this rank's segments.
template <typename OpT>
static OpT cloneForOwnSegments(OpT op, OpShard &shard) {
  if (op.getSegments() == 1 || !shard.isSplit(0, 0))
    return cast<OpT>(shard.cloneOp());
  int64_t own = op.getSegments() / shard.getNumShards(0, 0);
  Value before = shard.shardIndex(shard.getAxes(0, 0)) * own;
  auto local = cast<OpT>(shard.cloneOp(before));
  local.setSegments(own);
  return local;
}

static ShardingRule getDispatchPlanRule(DispatchPlanOp op) {
  ShardingRule rule;
  if (!op.getSegmentOffset())
    addSegmentFactor(rule, op, op.getSegments());
  return rule;
}

static SmallVector<Value> buildDispatchPlan(DispatchPlanOp op, OpShard &shard) {
  return cloneForOwnSegments(op, shard).getResults();
}

constexpr unsigned kRows = 0;
constexpr unsigned kSlots = 1;
constexpr unsigned kWeights = 2;

static ShardingRule getCombineRule(CombineOp op) {
  ShardingRule rule;
  rule.add(FactorKind::PassThrough, {operandDim(kRows, 1), resultDim(0, 1)});
  rule.addends = {kRows};
  if (op.getSegmentOffset())
    return rule;
  if (op.getSegments() > 1) {
    addSegmentFactor(rule, op, op.getSegments());
    return rule;
  }
  rule.passLeadingDims(1, {kSlots, kWeights}, {0});
  rule.add(FactorKind::Reduction, operandDim(kRows, 0));
  return rule;
}

/// The slots for this rank's part of the rows, with -1 for those of the others.
/// A bad slot stays as it is, so that the op reports it.
static Value localizeSlots(OpShard &shard) {
  Value slots = shard.getOperand(kSlots);
  Type type = getElementTypeOrSelf(slots);
  Expr all = shard(shard.getGlobalSize(kRows, 0));
  Expr first = shard.getOffset(kRows, 0);
  Expr own = shard.dim(shard.getOperand(kRows), 0);
  Expr local = shard.map(slots, type, [&](ArrayRef<Expr>, Expr slot) {
    Expr row = slot.toIndex() - first;
    return select(inRange(slot.toIndex(), all),
                  select(inRange(row, own), row, -1).to(type), slot);
  });
  return shard.castTo(local, slots.getType());
}

static SmallVector<Value> buildCombine(CombineOp op, OpShard &shard) {
  if (op.getSegments() > 1)
    return {cloneForOwnSegments(op, shard)};
  shard.fillPadding(
      kSlots, shard.getIntegerAttr(getElementTypeOrSelf(op.getSlots()), -1));
  Value slots =
      shard.isSplit(kRows, 0) ? localizeSlots(shard) : shard.getOperand(kSlots);
  Operation *local = shard.cloneOp();
  local->setOperand(kSlots, slots);
  return local->getResults();
}

static ShardingRule getCombineGradRule(CombineGradOp op) {
  ShardingRule rule;
  if (!op.getSegmentOffset())
    addSegmentFactor(rule, op, op.getSegments());
  // Each weight's gradient is a sum over all columns.
  bool merges = !op.getGradWeights().use_empty();
  rule.add(merges ? FactorKind::Merge : FactorKind::PassThrough,
           {operandDim(0, 1), operandDim(1, 1), resultDim(0, 1)})
      .mergesInTransit = true;
  return rule;
}

static SmallVector<Value> buildCombineGrad(CombineGradOp op, OpShard &shard) {
  if (!shard.isSplit(0, 1) || op.getGradWeights().use_empty())
    return cloneForOwnSegments(op, shard).getResults();
  // The padding after the last column must add nothing to that sum.
  for (unsigned operand : {0, 1})
    shard.fillPadding(operand,
                      shard.getZeroAttr(getElementTypeOrSelf(op.getRows())));
  CombineGradOp local = cloneForOwnSegments(op, shard);
  return {
      local.getGradRows(),
      shard.allReduce(local.getGradWeights(), shard.getAxes(0, 1),
                      shard::ReductionKind::Sum,
                      "finishes the weights' gradient in tok.combine_grad")};
}

void tok::registerDispatchRules(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, TokDialect *) {
    attachRule<DispatchPlanOp, getDispatchPlanRule, buildDispatchPlan>(context);
    attachRule<CombineOp, getCombineRule, buildCombine>(context);
    attachRule<CombineGradOp, getCombineGradRule, buildCombineGrad>(context);
  });
}
