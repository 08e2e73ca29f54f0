//===- GridEmitter.cpp - Builds one rank's code ---------------------------===//

#include "tokir/Sharding/GridEmitter.h"

#include "ReshardPlan.h"
#include "Support/Tensors.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/UB/IR/UBOps.h"

using namespace mlir;
using namespace mlir::tok;

Expr GridEmitter::shardIndex(ArrayRef<int16_t> axes) {
  Expr position = index(0);
  for (int16_t axis : axes) {
    auto coordinate =
        shard::ProcessMultiIndexOp::create(*this, grid.name.getValue(), axis);
    position = position * grid.shape[axis] + (*this)(coordinate.getResult()[0]);
  }
  return position;
}

OpFoldResult GridEmitter::shardSize(OpFoldResult size, ArrayRef<int16_t> axes) {
  int64_t numShards = grid.getNumShards(axes);
  if (numShards == 1)
    return size;
  if (auto value = dyn_cast<Value>(size))
    return Value(ceilDiv((*this)(value), numShards));
  return getIndexAttr(getShardSize(*getConstantIntValue(size), numShards));
}

Expr GridEmitter::shardOffset(OpFoldResult size, ArrayRef<int16_t> axes) {
  Expr length = (*this)(shardSize(size, axes));
  return shardIndex(axes) * length;
}

Value GridEmitter::zeroUnless(Expr condition, Value tensor) {
  Type type = getElementTypeOrSelf(tensor);
  auto body = [&](ArrayRef<Expr>, ArrayRef<Expr> in) {
    return select(condition, in[0], zero(type));
  };
  return castTo(generate(dims(tensor), type, tensor, body), tensor.getType());
}

static Value explain(Operation *collective, const Twine &reason) {
  collective->setAttr(kReasonAttr,
                      StringAttr::get(collective->getContext(), reason));
  return collective->getResult(0);
}

static RankedTensorType growDim(RankedTensorType type, int64_t dim,
                                int64_t factor) {
  if (type.isDynamicDim(dim))
    return type;
  return withDimSize(type, dim, type.getDimSize(dim) * factor);
}

static RankedTensorType shrinkDim(RankedTensorType type, int64_t dim,
                                  int64_t factor) {
  return withDimSize(type, dim, getShardSize(type.getDimSize(dim), factor));
}

static APInt toAxisNumber(int64_t dim) { return {64, uint64_t(dim)}; }

Value GridEmitter::allReduce(Value tensor, ArrayRef<int16_t> axes,
                             shard::ReductionKind kind, const Twine &reason) {
  return explain(shard::AllReduceOp::create(*this, tensor, grid.name.getValue(),
                                            axes, kind),
                 reason);
}

Value GridEmitter::allGather(Value tensor, ArrayRef<int16_t> axes, int64_t dim,
                             const Twine &reason) {
  Type type = growDim(getTensorType(tensor), dim, grid.getNumShards(axes));
  return explain(shard::AllGatherOp::create(*this, type, grid.name.getValue(),
                                            axes, tensor, toAxisNumber(dim)),
                 reason);
}

/// Pads dimension `dim` to a multiple of `factor`.
static Value padToMultiple(GridEmitter &e, Value tensor, int64_t dim,
                           int64_t factor) {
  RankedTensorType type = getTensorType(tensor);
  RankedTensorType padded = growDim(shrinkDim(type, dim, factor), dim, factor);
  if (!type.isDynamicDim(dim) && padded == type)
    return tensor;
  SmallVector<OpFoldResult> low(type.getRank(), e.getIndexAttr(0)), high = low;
  Expr size = e.dim(tensor, dim);
  high[dim] = (ceilDiv(size, factor) * factor - size).folded();
  Type element = type.getElementType();
  Value filler = element.isIntOrIndexOrFloat()
                     ? Value(e.zero(element))
                     : ub::PoisonOp::create(e, element);
  return tensor::PadOp::create(e, padded, tensor, low, high, filler);
}

/// Drops what lies past `size` in dimension `dim`.
static Value trim(GridEmitter &e, Value tensor, int64_t dim,
                  OpFoldResult size) {
  RankedTensorType type = getTensorType(tensor);
  if (!type.isDynamicDim(dim) && isConstantIntValue(size, type.getDimSize(dim)))
    return tensor;
  SmallVector<OpFoldResult> sizes =
      tensor::getMixedSizes(e, e.getLoc(), tensor);
  sizes[dim] = size;
  SmallVector<OpFoldResult> offsets(sizes.size(), e.getIndexAttr(0));
  SmallVector<OpFoldResult> strides(sizes.size(), e.getIndexAttr(1));
  return tensor::ExtractSliceOp::create(e, tensor, offsets, sizes, strides);
}

static std::string describe(const Layout &layout) {
  std::string text;
  llvm::raw_string_ostream os(text);
  os << '[';
  llvm::interleaveComma(layout.dims, os, [&](const Axes &axes) {
    os << '[';
    llvm::interleaveComma(axes, os);
    os << ']';
  });
  os << ']';
  return text;
}

/// `tensor` is already padded so that the step divides it evenly.
static Value emitStep(GridEmitter &e, Value tensor, const ReshardStep &step,
                      const std::string &reason) {
  StringRef grid = e.getGrid().name.getValue();
  int64_t numShards = e.getGrid().getNumShards(step.axes);
  RankedTensorType type = getTensorType(tensor);
  if (step.toDim != ReshardStep::kNoDim)
    type = shrinkDim(type, step.toDim, numShards);

  switch (step.kind) {
  case ReshardStep::Slice:
    return shard::AllSliceOp::create(e, type, tensor, grid, step.axes,
                                     step.toDim);
  case ReshardStep::ReduceScatter:
    return explain(shard::ReduceScatterOp::create(
                       e, type, grid, step.axes, tensor,
                       shard::ReductionKind::Sum, toAxisNumber(step.toDim)),
                   reason);
  case ReshardStep::AllToAll:
    return explain(shard::AllToAllOp::create(
                       e, growDim(type, step.fromDim, numShards), grid,
                       step.axes, tensor, toAxisNumber(step.toDim),
                       toAxisNumber(step.fromDim)),
                   reason);
  case ReshardStep::AllReduce:
    return e.allReduce(tensor, step.axes, shard::ReductionKind::Sum, reason);
  case ReshardStep::AllGather:
    return e.allGather(tensor, step.axes, step.fromDim, reason);
  case ReshardStep::CountOnce:
    return e.zeroUnless(e.shardIndex(step.axes) == 0, tensor);
  }
  llvm_unreachable("unknown kind of step");
}

Value GridEmitter::reshard(const ShardedValue &tensor, const Layout &layout,
                           const Twine &subject) {
  std::string sums = ("finishes the partial sum in " + subject).str();
  std::string moves = ("moves " + subject + " from " + describe(tensor.layout) +
                       " to " + describe(layout))
                          .str();
  SmallVector<int64_t> shape = decomposeMixedValues(tensor.sizes).first;
  Value local = tensor.local;
  // There is nothing to send, and upstream's verifier refuses to slice it.
  if (llvm::is_contained(shape, 0)) {
    Exprs sizes;
    for (auto [size, axes] : llvm::zip_equal(tensor.sizes, layout.dims))
      sizes.push_back((*this)(shardSize(size, axes)));
    RankedTensorType whole = getTensorType(local).clone(shape);
    return castTo(empty(sizes, whole.getElementType()),
                  grid.getLocalType(whole, layout));
  }
  for (const ReshardStep &step :
       planReshard(grid, shape, tensor.layout, layout)) {
    if (step.toDim != ReshardStep::kNoDim)
      local =
          padToMultiple(*this, local, step.toDim, grid.getNumShards(step.axes));
    bool isSum = step.kind == ReshardStep::AllReduce ||
                 step.kind == ReshardStep::ReduceScatter;
    local = emitStep(*this, local, step, isSum ? sums : moves);
    if (int64_t dim = step.fromDim; dim != ReshardStep::kNoDim)
      local = trim(*this, local, dim,
                   shardSize(tensor.sizes[dim], step.layout.dims[dim]));
  }
  return local;
}
