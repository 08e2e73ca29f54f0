//===- PartitionOp.cpp - Splits one op by its rule ------------------------===//

#include "PartitionOp.h"

#include "Annotations.h"
#include "Assignment.h"
#include "tokir/Sharding/ShardingInterface.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::tok;

std::string tok::nameOperand(Operation *op, unsigned index) {
  StringRef name = op->getName().getStringRef();
  if (index >= op->getNumOperands())
    return ("a tensor used inside " + name).str();
  return ("operand " + Twine(index) + " of " + name).str();
}

static Assignment assign(Operation *op, ArrayRef<Value> operands,
                         const ShardingRule &rule, const Grid &grid,
                         const ShardMap &shards) {
  SmallVector<TensorState> states;
  states.reserve(operands.size() + op->getNumResults());
  auto addState = [&](Value value, const Layout &layout) -> TensorState * {
    auto type = dyn_cast<RankedTensorType>(value.getType());
    return type ? &states.emplace_back(TensorState{type, layout}) : nullptr;
  };
  SmallVector<TensorState *> operandStates, resultStates;
  for (Value operand : operands)
    operandStates.push_back(addState(operand, shards.lookup(operand).layout));
  for (Value result : op->getResults())
    resultStates.push_back(
        addState(result, getLayout(getAnnotation(result), result.getType())));
  return chooseAssignment(grid, rule, operandStates, resultStates);
}

/// Says so where a split is undone because the op cannot work with it.
static void remarkOnFallback(Operation *op, const ShardingRule &rule,
                             const Grid &grid, unsigned operand,
                             const Layout &layout, const Layout &wanted) {
  for (auto [dim, axes] : llvm::enumerate(layout.dims)) {
    // A split that moves to another dimension is not undone.
    if (!(toSet(axes) & ~wanted.getSplitAxes()))
      continue;
    int64_t numShards = grid.getNumShards(axes);
    const Factor *factor = rule.findFactor(operandDim(operand, dim));
    if (numShards == 1 ||
        (factor && (!factor->canSplit || factor->canSplit(numShards))))
      continue;
    InFlightDiagnostic remark = emitRemark(op->getLoc())
                                << "gathering " << nameOperand(op, operand);
    if (isa<ShardingRuleOpInterface>(op))
      remark << ": its dimension " << dim << " cannot be split " << numShards
             << " ways here";
    else
      remark << ", which has no sharding rule";
    return;
  }
}

/// Unequal sizes can have equal shards, so the local op could not tell.
static void checkSizes(OpShard &shard, Operation *op, const Factor &factor,
                       int64_t numShards) {
  SmallVector<OpFoldResult> sizes;
  for (auto [isResult, tensor, dim] : factor.dims) {
    if (!isResult) {
      sizes.push_back(shard.getGlobalSize(tensor, dim));
      continue;
    }
    auto type = cast<ShapedType>(op->getResult(tensor).getType());
    if (!type.isDynamicDim(dim))
      sizes.push_back(shard.getIndexAttr(type.getDimSize(dim)));
  }
  std::string prefix = ("'" + op->getName().getStringRef() + "' op ").str();
  for (OpFoldResult size : sizes) {
    if (factor.isScaled && isa<Value>(size))
      shard.require(shard(size) % numShards == 0,
                    prefix + "expects a size that divides evenly into shards");
    if (!factor.isScaled && size != sizes.front())
      shard.require(shard(size) == shard(sizes.front()),
                    prefix + "expects its operands' sizes to agree");
  }
}

static SmallVector<OpFoldResult> getGlobalSizes(OpShard &shard,
                                                const ShardingRule &rule,
                                                OpResult whole, Value local,
                                                const Layout &layout) {
  SmallVector<OpFoldResult> sizes;
  for (auto [dim, axes] : llvm::enumerate(layout.dims)) {
    int64_t size = cast<ShapedType>(whole.getType()).getDimSize(dim);
    const Factor *factor =
        rule.findFactor(resultDim(whole.getResultNumber(), dim));
    if (ShapedType::isStatic(size)) {
      sizes.push_back(shard.getIndexAttr(size));
    } else if (factor && factor->sizeOperand) {
      sizes.push_back(shard.getOperand(*factor->sizeOperand));
    } else if (factor && !factor->isScaled && !factor->dims[0].isResult) {
      auto [isResult, operand, operandDim] = factor->dims[0];
      sizes.push_back(Value(shard(shard.getGlobalSize(operand, operandDim))));
    } else {
      sizes.push_back(
          Value(shard.dim(local, dim) * shard.getGrid().getNumShards(axes)));
    }
  }
  return sizes;
}

void tok::partitionByRule(Operation *op, OpBuilder &builder, const Grid &grid,
                          ShardMap &shards) {
  SmallVector<Value> inputs = op->getOperands();
  llvm::append_range(inputs, getCapturedValues(op));
  ShardingRule rule = getShardingRule(op);
  Assignment assignment = assign(op, inputs, rule, grid, shards);

  SmallVector<ShardedValue> operands;
  for (auto [index, input, layout] :
       llvm::enumerate(inputs, assignment.operands)) {
    remarkOnFallback(op, rule, grid, index, shards.lookup(input).layout,
                     layout);
    ShardedValue operand =
        shards.get(input, layout, op->getLoc(), nameOperand(op, index));
    if (index < op->getNumOperands())
      operands.push_back(std::move(operand));
    else
      shards.getMapping().map(input, operand.local);
  }
  SmallVector<Type> types(op->getResultTypes());
  for (auto [type, layout] : llvm::zip_equal(types, assignment.results))
    if (auto tensor = dyn_cast<RankedTensorType>(type))
      type = grid.getLocalType(tensor, layout);

  OpShard shard(op, builder, grid, std::move(operands), std::move(types),
                assignment.results, shards.getMapping());
  bool isSplit = false;
  for (auto [factor, axes] : llvm::zip(rule.factors, assignment.factorAxes)) {
    int64_t numShards = grid.getNumShards(axes);
    isSplit |= numShards > 1;
    // A tok op's own constraints have been checked, with better messages.
    if (numShards > 1 && !isa<ShapeConstrainedOpInterface>(op))
      checkSizes(shard, op, factor, numShards);
  }
  SmallVector<Value> results =
      isSplit ? cast<ShardingRuleOpInterface>(op).buildShard(shard)
              : SmallVector<Value>(shard.cloneOp()->getResults());

  for (auto [whole, local, layout] :
       llvm::zip_equal(op->getResults(), results, assignment.results))
    shards.define(whole, {local, layout,
                          getGlobalSizes(shard, rule, whole, local, layout)});
}
