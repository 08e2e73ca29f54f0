//===- Reshape.cpp - Rules for tensor's casts and reshapes ----------------===//
//
// A reshape regroups runs of dimensions. A run's outermost dimension can be
// split if the shards then begin at the same elements on both sides.
//
//===----------------------------------------------------------------------===//

#include "Sharding/Rules/Rules.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::tok;

namespace {
/// Neighbouring dimensions on one side of a reshape, without the leading 1s.
struct Run {
  Run(ShapedType type, int64_t begin, int64_t count)
      : sizes(type.getShape().slice(begin, count)), outer(begin) {
    for (; sizes.size() > 1 && sizes.front() == 1; ++outer)
      sizes = sizes.drop_front();
  }

  bool isOneDim() const {
    return llvm::all_of(sizes.drop_front(), [](int64_t n) { return n == 1; });
  }

  int64_t getElementsPerShard(int64_t numShards) const {
    return getShardSize(sizes.front(), numShards) *
           ShapedType::getNumElements(sizes.drop_front());
  }

  ArrayRef<int64_t> sizes;
  int64_t outer;
};
} // namespace

static void addRunFactor(ShardingRule &rule, Run from, Run to) {
  Factor &factor = rule.add(FactorKind::PassThrough, {operandDim(0, from.outer),
                                                      resultDim(0, to.outer)});
  if (from.isOneDim() && to.isOneDim())
    return;
  factor.isScaled = true;
  factor.canSplit = [=](int64_t numShards) {
    if (ShapedType::isStaticShape(from.sizes) &&
        ShapedType::isStaticShape(to.sizes))
      return from.getElementsPerShard(numShards) ==
             to.getElementsPerShard(numShards);
    // Only a collapse or an expansion is dynamic, so one side is the product of
    // the other.
    int64_t outer = (from.isOneDim() ? to : from).sizes.front();
    return ShapedType::isStatic(outer) && outer % numShards == 0;
  };
}

template <typename OpT>
static ShardingRule getRegroupRule(OpT op) {
  ShardingRule rule;
  rule.addends = {0};
  for (auto [dim, group] : llvm::enumerate(op.getReassociationIndices())) {
    if constexpr (std::is_same_v<OpT, tensor::CollapseShapeOp>)
      addRunFactor(rule, Run(op.getSrcType(), group.front(), group.size()),
                   Run(op.getResultType(), dim, 1));
    else
      addRunFactor(rule, Run(op.getSrcType(), dim, 1),
                   Run(op.getResultType(), group.front(), group.size()));
  }
  return rule;
}

static SmallVector<Value> buildExpand(tensor::ExpandShapeOp op,
                                      OpShard &shard) {
  SmallVector<OpFoldResult> sizes = shard.translate(op.getMixedOutputShape());
  SmallVector<ReassociationIndices> groups = op.getReassociationIndices();
  for (auto [dim, group] : llvm::enumerate(groups)) {
    int64_t outer = Run(op.getResultType(), group.front(), group.size()).outer;
    sizes[outer] = shard.shardSize(sizes[outer], shard.getAxes(0, dim));
  }
  return {tensor::ExpandShapeOp::create(shard, shard.getResultType(0),
                                        shard.getOperand(0), groups, sizes)};
}

static ShardingRule getReshapeRule(tensor::ReshapeOp op) {
  ShapedType from = op.getSource().getType(), to = op.getType();
  ShardingRule rule;
  if (!from.hasStaticShape() || !to.hasStaticShape() ||
      to.getNumElements() == 0)
    return rule;
  rule.addends = {0};
  // The shortest runs that hold as many elements.
  for (int64_t i = 0, j = 0; i < from.getRank() && j < to.getRank();) {
    int64_t fromBegin = i, toBegin = j;
    int64_t fromCount = from.getDimSize(i++), toCount = to.getDimSize(j++);
    while (fromCount != toCount) {
      if (fromCount < toCount)
        fromCount *= from.getDimSize(i++);
      else
        toCount *= to.getDimSize(j++);
    }
    addRunFactor(rule, Run(from, fromBegin, i - fromBegin),
                 Run(to, toBegin, j - toBegin));
  }
  return rule;
}

static SmallVector<Value> buildReshape(tensor::ReshapeOp, OpShard &shard) {
  RankedTensorType type = shard.getResultType(0);
  Value shape = arith::ConstantOp::create(
      shard, shard.getIndexTensorAttr(type.getShape()));
  return {tensor::ReshapeOp::create(shard, type, shard.getOperand(0), shape)};
}

static ShardingRule getCastRule(Operation *op) {
  ShardingRule rule = getIdentityRule(getRank(op->getResult(0)));
  if (isa<tensor::BitcastOp>(op))
    rule.addends.clear();
  return rule;
}

void tok::registerReshapeRules(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, tensor::TensorDialect *) {
    using namespace tensor;
    attachRule<BitcastOp, getCastRule>(context);
    attachRule<CastOp, getCastRule>(context);
    attachRule<CollapseShapeOp, getRegroupRule<CollapseShapeOp>>(context);
    attachRule<ExpandShapeOp, getRegroupRule<ExpandShapeOp>, buildExpand>(
        context);
    attachRule<ReshapeOp, getReshapeRule, buildReshape>(context);
  });
}
