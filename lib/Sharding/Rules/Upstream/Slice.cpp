//===- Slice.cpp - Rules for slices, pads and concatenations --------------===//
//
// The dimensions that these ops leave alone pass through. A slice of one
// position along a split dimension is a sum, to which only its owner adds. Only
// its owner inserts one.
//
//===----------------------------------------------------------------------===//

#include "Sharding/Rules/Rules.h"
#include "Support/Elements.h"

#include "mlir/Dialect/Shard/IR/ShardOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::tok;

/// A dimension of a tensor, or an index value with `kScalar`.
using Size = std::pair<Value, int64_t>;
constexpr int64_t kScalar = -1;

/// The dimension of the larger tensor that each dimension of a slice runs
/// along.
template <typename OpT>
static SmallVector<int64_t> getKeptDims(OpT op) {
  return llvm::to_vector_of<int64_t>((~op.getDroppedDims()).set_bits());
}

/// Adds the sizes from which `size` is directly copied.
static void addSources(Size size, SetVector<Size> &sizes) {
  auto [value, dim] = size;
  auto addScalar = [&](OpFoldResult scalar) {
    if (auto dynamic = dyn_cast<Value>(scalar))
      sizes.insert({dynamic, kScalar});
  };
  Operation *op = value.getDefiningOp();
  if (dim == kScalar) {
    auto query = dyn_cast_if_present<tensor::DimOp>(op);
    if (query && query.getSource().getType().hasRank())
      if (std::optional<int64_t> index = query.getConstantIndex();
          index && *index >= 0 && *index < getRank(query.getSource()))
        sizes.insert({query.getSource(), *index});
  } else if (auto empty = dyn_cast_if_present<tensor::EmptyOp>(op)) {
    addScalar(empty.getMixedSizes()[dim]);
  } else if (auto slice = dyn_cast_if_present<tensor::ExtractSliceOp>(op)) {
    addScalar(slice.getMixedSizes()[getKeptDims(slice)[dim]]);
  } else if (auto insert = dyn_cast_if_present<tensor::InsertSliceOp>(op)) {
    sizes.insert({insert.getDest(), dim});
  } else if (auto pin = dyn_cast_if_present<shard::ShardOp>(op)) {
    sizes.insert({pin.getSrc(), dim});
  } else if (op) {
    ShardingRule rule = getShardingRule(op);
    const Factor *factor = rule.findFactor(
        resultDim(cast<OpResult>(value).getResultNumber(), dim));
    if (factor && !factor->isScaled)
      for (Dimension other : factor->dims)
        if (!other.isResult)
          sizes.insert({op->getOperand(other.tensor), other.dim});
  }
}

/// Whether both sizes are copies of one. The search is bounded, so that a long
/// function with many slices takes linear time.
static bool areKnownEqual(Size lhs, Size rhs) {
  constexpr size_t kMaxSteps = 256;
  SetVector<Size> left, right;
  left.insert(lhs);
  right.insert(rhs);
  for (size_t step = 0; step < kMaxSteps; ++step) {
    for (auto [own, other] :
         {std::pair(&left, &right), std::pair(&right, &left)}) {
      if (step >= own->size())
        continue;
      if (other->contains((*own)[step]))
        return true;
      addSources((*own)[step], *own);
    }
  }
  return false;
}

/// Whether `slice` spans all of dimension `dim` of `tensor`.
static bool spansDim(OffsetSizeAndStrideOpInterface slice, Value tensor,
                     int64_t dim) {
  if (!isZeroInteger(slice.getMixedOffsets()[dim]) ||
      !isOneInteger(slice.getMixedStrides()[dim]) ||
      slice.getStaticSizes()[dim] !=
          cast<ShapedType>(tensor.getType()).getDimSize(dim))
    return false;
  return !slice.isDynamicSize(dim) ||
         areKnownEqual({slice.getDynamicSize(dim), kScalar}, {tensor, dim});
}

static ShardingRule getExtractRule(tensor::ExtractSliceOp op) {
  ShardingRule rule;
  rule.addends = {0};
  SmallVector<int64_t> kept = getKeptDims(op);
  for (auto [dim, size] : llvm::enumerate(op.getStaticSizes())) {
    const int64_t *position = llvm::find(kept, int64_t(dim));
    if (position != kept.end() && spansDim(op, op.getSource(), dim))
      rule.add(FactorKind::PassThrough,
               {operandDim(0, dim), resultDim(0, position - kept.begin())});
    else if (size == 1)
      rule.add(FactorKind::Reduction, operandDim(0, dim));
  }
  return rule;
}

/// Makes `offset`, a position along `dim` of an operand, relative to this
/// rank's shard. Returns whether it lies there.
static Expr localize(OpShard &shard, Operation *op, unsigned operand,
                     int64_t dim, OpFoldResult &offset) {
  Expr global = shard(offset);
  shard.require(inRange(global, shard(shard.getGlobalSize(operand, dim))),
                "'" + op->getName().getStringRef() +
                    "' op expects an offset that is in bounds");
  Expr local = global - shard.getOffset(operand, dim);
  Expr isHere = inRange(local, shard.dim(shard.getOperand(operand), dim));
  offset = Value(select(isHere, local, 0));
  return isHere;
}

static SmallVector<Value> buildExtract(tensor::ExtractSliceOp op,
                                       OpShard &shard) {
  SmallVector<OpFoldResult> offsets = shard.translate(op.getMixedOffsets());
  SmallVector<OpFoldResult> sizes = shard.translate(op.getMixedSizes());
  Expr isOwner = shard.i1(true);
  for (const Factor &factor : getExtractRule(op).factors) {
    int64_t dim = factor.dims.front().dim;
    if (!shard.isSplit(0, dim))
      continue;
    if (factor.kind == FactorKind::PassThrough)
      sizes[dim] = shard.shardSize(sizes[dim], shard.getAxes(0, dim));
    else
      isOwner = isOwner & localize(shard, op, 0, dim, offsets[dim]);
  }
  Value slice = tensor::ExtractSliceOp::create(
      shard, shard.getResultType(0), shard.getOperand(0), offsets, sizes,
      shard.translate(op.getMixedStrides()));
  if (isOwner.getConstant().value_or(0) != 0)
    return {slice};
  return {shard.zeroUnless(isOwner, slice)};
}

static ShardingRule getInsertRule(tensor::InsertSliceOp op) {
  ShardingRule rule;
  rule.addends = {0, 1};
  SmallVector<int64_t> kept = getKeptDims(op);
  for (auto [dim, size] : llvm::enumerate(op.getStaticSizes())) {
    const int64_t *position = llvm::find(kept, int64_t(dim));
    if (position != kept.end() && spansDim(op, op.getDest(), dim))
      rule.add(FactorKind::PassThrough,
               {operandDim(1, dim), operandDim(0, position - kept.begin()),
                resultDim(0, dim)});
    else if (size == 1)
      rule.add(FactorKind::PassThrough,
               {operandDim(1, dim), resultDim(0, dim)});
  }
  return rule;
}

static SmallVector<Value> buildInsert(tensor::InsertSliceOp op,
                                      OpShard &shard) {
  SmallVector<OpFoldResult> offsets = shard.translate(op.getMixedOffsets());
  SmallVector<OpFoldResult> sizes = shard.translate(op.getMixedSizes());
  Expr isOwner = shard.i1(true);
  for (auto [dim, size] : llvm::enumerate(sizes)) {
    if (!shard.isSplit(1, dim))
      continue;
    if (op.getStaticSizes()[dim] == 1)
      isOwner = isOwner & localize(shard, op, 1, dim, offsets[dim]);
    else
      size = shard.shardSize(size, shard.getAxes(1, dim));
  }
  auto insert = [&] {
    return shard(tensor::InsertSliceOp::create(
                     shard, shard.getOperand(0), shard.getOperand(1), offsets,
                     sizes, shard.translate(op.getMixedStrides()))
                     .getResult());
  };
  if (isOwner.getConstant().value_or(0) != 0)
    return {insert()};
  return {shard.whenElse(isOwner, insert, shard(shard.getOperand(1)))};
}

static ShardingRule getTensorPadRule(tensor::PadOp op) {
  ShardingRule rule;
  Value element = op.getConstantPaddingValue();
  if (!element)
    return rule;
  if (isZero(getUniformConstant(element)))
    rule.addends = {0};
  llvm::SmallBitVector untouched = ~op.getPaddedDims();
  for (int64_t dim : untouched.set_bits())
    rule.add(FactorKind::PassThrough, {operandDim(0, dim), resultDim(0, dim)});
  return rule;
}

static ShardingRule getConcatRule(tensor::ConcatOp op) {
  ShardingRule rule = getIdentityRule(op.getRank(), op.getNumOperands());
  rule.factors.erase(rule.factors.begin() + op.getDim());
  return rule;
}

void tok::registerSliceRules(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, tensor::TensorDialect *) {
    attachRule<tensor::ConcatOp, getConcatRule>(context);
    attachRule<tensor::ExtractSliceOp, getExtractRule, buildExtract>(context);
    attachRule<tensor::InsertSliceOp, getInsertRule, buildInsert>(context);
    attachRule<tensor::PadOp, getTensorPadRule>(context);
  });
}
