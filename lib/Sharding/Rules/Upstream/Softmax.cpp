//===- Softmax.cpp - The rule for linalg.softmax --------------------------===//

#include "Sharding/Rules/Rules.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"

using namespace mlir;
using namespace mlir::tok;
using shard::ReductionKind;

static ShardingRule getSoftmaxRule(linalg::SoftmaxOp op) {
  ShardingRule rule;
  if (!op.hasPureTensorSemantics())
    return rule;
  rule.passLeadingDims(op.getInputOperandRank(), {0, 1}, {0});
  Factor *along = &rule.factors[op.getDimension()];
  Type type = getElementTypeOrSelf(op.getInput());
  if (isa<Float16Type, BFloat16Type, Float32Type, Float64Type>(type) &&
      type == getElementTypeOrSelf(op.getOutput()))
    along->kind = FactorKind::Merge;
  else
    rule.factors.erase(along);
  return rule;
}

/// Reduces dimension `dim` over all shards, and repeats the result along it.
template <typename CombinerOp>
static Value reduceEverywhere(OpShard &shard, Value input, int64_t dim,
                              Expr identity, ReductionKind kind,
                              const Twine &what) {
  Exprs sizes = shard.dims(input), others = sizes;
  others.erase(others.begin() + dim);
  auto combine = [](OpBuilder &builder, Location loc, ValueRange elements) {
    Value combined = CombinerOp::create(builder, loc, elements[0], elements[1]);
    linalg::YieldOp::create(builder, loc, combined);
  };
  Value init = shard.filled(others, identity);
  Value own =
      linalg::ReduceOp::create(shard, input, init, dim, combine).getResult(0);
  Value all =
      shard.allReduce(own, shard.getAxes(0, dim), kind,
                      "merges the shards' " + what + " in linalg.softmax");
  Value repeated = shard.empty(sizes, identity.getType());
  return linalg::BroadcastOp::create(shard, all, repeated, dim)->getResult(0);
}

static SmallVector<Value> buildSoftmax(linalg::SoftmaxOp op, OpShard &shard) {
  auto dim = static_cast<int64_t>(op.getDimension());
  if (!shard.isSplit(0, dim))
    return shard.cloneOp()->getResults();

  constexpr double kLowest = -std::numeric_limits<double>::infinity();
  Type type = getElementTypeOrSelf(op.getInput());
  Type wide = type.isF64() ? type : shard.getF32Type();
  shard.fillPadding(0, shard.getFloatAttr(type, kLowest));
  Value logits = shard.map(shard.getOperand(0), wide,
                           [&](ArrayRef<Expr>, Expr x) { return x.to(wide); });
  Exprs sizes = shard.dims(logits);
  Value peak = reduceEverywhere<arith::MaximumFOp>(
      shard, logits, dim, Expr(kLowest).as(shard, wide), ReductionKind::Max,
      "maxima");
  Value weights = shard.generate(
      sizes, wide, {logits, peak},
      [](ArrayRef<Expr>, ArrayRef<Expr> in) { return exp(in[0] - in[1]); });
  Value total = reduceEverywhere<arith::AddFOp>(
      shard, weights, dim, shard.zero(wide), ReductionKind::Sum, "sums");
  Value result = shard.generate(sizes, type, {weights, total},
                                [&](ArrayRef<Expr>, ArrayRef<Expr> in) {
                                  return (in[0] / in[1]).to(type);
                                });
  return {shard.castTo(result, shard.getResultType(0))};
}

void tok::registerSoftmaxRule(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, linalg::LinalgDialect *) {
    attachRule<linalg::SoftmaxOp, getSoftmaxRule, buildSoftmax>(context);
  });
}
