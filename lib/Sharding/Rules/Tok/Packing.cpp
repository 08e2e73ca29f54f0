//===- Packing.cpp - Rules for variable-length batches --------------------===//
//
// The segments are one factor, which runs through the rows, the packed slots
// and the running totals. It can be split where each rank gets whole segments.
// With a single segment any slot may come from any row, so only the slots of a
// gather can be split.
//
//===----------------------------------------------------------------------===//

#include "Segments.h"
#include "Sharding/Rules/Rules.h"
#include "Support/Elements.h"
#include "tokir/Dialect/Tok/IR/Tok.h"

using namespace mlir;
using namespace mlir::tok;

/// The operand that holds the indices, in each op but the plan.
constexpr unsigned kIndices = 1;

/// An op that is already a shard is not split again.
template <typename OpT>
static void addSegments(ShardingRule &rule, OpT op,
                        FactorKind kind = FactorKind::PassThrough) {
  if (!op.getShardOffset())
    addSegmentFactor(rule, op, op.getSegments(), kind);
}

/// Copies `op` for this rank's segments of a batch with `rows` in all.
template <typename OpT>
static OpT cloneForSegments(OpT op, OpShard &shard, OpFoldResult rows) {
  if (!shard.isSplit(0, 0))
    return cast<OpT>(shard.cloneOp());
  Value offset = shard.shardOffset(rows, shard.getAxes(0, 0));
  auto local = cast<OpT>(shard.cloneOp(offset));
  local.setSegments(op.getSegments() / shard.getNumShards(0, 0));
  return local;
}

/// A dynamic size is that of the fullest segment, which no one rank knows.
static bool isCapacity(Value result) {
  return cast<ShapedType>(result.getType()).hasStaticShape();
}

static ShardingRule getPlanRule(UnpadPlanOp op) {
  ShardingRule rule;
  if (isCapacity(op.getIndices()))
    addSegments(rule, op,
                op.getMaxSeqlen().use_empty() ? FactorKind::PassThrough
                                              : FactorKind::Merge);
  return rule;
}

static SmallVector<Value> buildPlan(UnpadPlanOp op, OpShard &shard) {
  SmallVector<Value> results =
      cloneForSegments(op, shard, shard.getGlobalSize(0, 0)).getResults();
  if (!op.getMaxSeqlen().use_empty())
    results.back() = shard.allReduce(
        results.back(), shard.getAxes(0, 0), shard::ReductionKind::Max,
        "finds the max_seqlen of all shards in tok.unpad_plan");
  return results;
}

/// For the ops that read a batch at each index.
template <typename OpT>
static ShardingRule getGatherRule(OpT op) {
  ShardingRule rule;
  if (op.getSegments() > 1)
    addSegments(rule, op);
  else
    rule.add(FactorKind::PassThrough,
             {operandDim(kIndices, 0), resultDim(0, 0)});
  return rule;
}

template <typename OpT>
static SmallVector<Value> buildGather(OpT op, OpShard &shard) {
  if (op.getSegments() == 1)
    shard.fillPadding(kIndices, shard.getIntegerAttr(
                                    getElementTypeOrSelf(op.getIndices()), -1));
  return {cloneForSegments(op, shard, shard.getGlobalSize(0, 0))};
}

static ShardingRule getUnpadRule(UnpadOp op) {
  ShardingRule rule = getGatherRule(op);
  for (int64_t dim = 1; dim < op.getType().getRank(); ++dim)
    rule.add(FactorKind::PassThrough,
             {operandDim(0, dim + 1), resultDim(0, dim)});
  if (isZero(op.getFillValue()))
    rule.addends = {0};
  return rule;
}

static ShardingRule getPadRule(PadOp op) {
  ShardingRule rule;
  addSegments(rule, op);
  for (int64_t dim = 2; dim < op.getType().getRank(); ++dim)
    rule.add(FactorKind::PassThrough,
             {operandDim(0, dim - 1), resultDim(0, dim)});
  rule.addends = {0};
  return rule;
}

static SmallVector<Value> buildPad(PadOp op, OpShard &shard) {
  OpFoldResult rows = shard.translate(op.getBatchShape()).front();
  OpFoldResult localRows = shard.shardSize(rows, shard.getAxes(0, 0));
  PadOp local = cloneForSegments(op, shard, rows);
  if (auto dynamic = dyn_cast<Value>(localRows))
    local.getIndexOperandsMutable()[0].set(dynamic);
  return {local};
}

static ShardingRule getPairBiasRule(PairBiasOp op) {
  ShardingRule rule;
  if (isCapacity(op.getResult()))
    addSegments(rule, op);
  return rule;
}

static SmallVector<Value> buildPairBias(PairBiasOp op, OpShard &shard) {
  return {cloneForSegments(op, shard, shard.getGlobalSize(0, 0))};
}

void tok::registerPackingRules(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, TokDialect *) {
    attachRule<UnpadPlanOp, getPlanRule, buildPlan>(context);
    attachRule<UnpadOp, getUnpadRule, buildGather<UnpadOp>>(context);
    attachRule<PadOp, getPadRule, buildPad>(context);
    attachRule<KeyBiasOp, getGatherRule<KeyBiasOp>, buildGather<KeyBiasOp>>(
        context);
    attachRule<PairBiasOp, getPairBiasRule, buildPairBias>(context);
  });
}
