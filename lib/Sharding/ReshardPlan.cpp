//===- ReshardPlan.cpp - From any layout to any other ---------------------===//
//
// A dimension can gain or lose axes only at its inner end, and only where the
// old and new shards nest. So each dimension first loses its surplus axes,
// back to a prefix that nests in both layouts, and then gains the missing ones.
//
//===----------------------------------------------------------------------===//

#include "ReshardPlan.h"

#include "Support/Tensors.h"

using namespace mlir;
using namespace mlir::tok;

/// What a dynamic size is taken to be. Large, so that no plan counts on a
/// tensor of unknown size being cheap to move.
constexpr double kAssumedDynamicSize = 1 << 16;

static Layout dropUnitAxes(const Grid &grid, Layout layout) {
  auto isUnit = [&](int16_t axis) { return grid.shape[axis] == 1; };
  for (Axes &axes : layout.dims)
    llvm::erase_if(axes, isUnit);
  Axes partial = toAxes(layout.partial);
  llvm::erase_if(partial, isUnit);
  layout.partial = toSet(partial);
  return layout;
}

namespace {
class Planner {
public:
  Planner(const Grid &grid, ArrayRef<int64_t> shape, const Layout &from,
          const Layout &to)
      : grid(grid), shape(shape), current(dropUnitAxes(grid, from)),
        target(dropUnitAxes(grid, to)) {}

  SmallVector<ReshardStep> plan() && {
    while (split(ReshardStep::Slice, getFreeAxes()) ||
           split(ReshardStep::ReduceScatter, getOwedAxes()) || exchange() ||
           reduce() || gather()) {
    }
    if (AxisSet missing = target.partial & ~current.partial)
      take(ReshardStep::CountOnce, toAxes(missing), kNoDim, kNoDim);
    return std::move(steps);
  }

private:
  static constexpr int64_t kNoDim = ReshardStep::kNoDim;

  auto getDims() const { return llvm::seq<int64_t>(shape.size()); }
  AxisSet getOwedAxes() const { return current.partial & ~target.partial; }
  AxisSet getFreeAxes() const {
    return ~(current.getSplitAxes() | current.partial);
  }

  /// The axes that `dim` must lose before it can gain any.
  ArrayRef<int16_t> getSurplus(int64_t dim) const {
    ArrayRef<int16_t> have = current.dims[dim], want = target.dims[dim];
    size_t kept = llvm::mismatch(have, want).first - have.begin();
    while (!grid.shardsNest(shape[dim], have.take_front(kept), have) ||
           !grid.shardsNest(shape[dim], have.take_front(kept), want))
      --kept;
    return have.drop_front(kept);
  }

  /// The runs of axes that `dim` could gain next, the longest first.
  SmallVector<ArrayRef<int16_t>> getGains(int64_t dim) const {
    SmallVector<ArrayRef<int16_t>> gains;
    if (!getSurplus(dim).empty())
      return gains;
    ArrayRef<int16_t> have = current.dims[dim], want = target.dims[dim];
    for (auto next = want; next.size() > have.size(); next = next.drop_back())
      if (grid.shardsNest(shape[dim], have, next) &&
          grid.shardsNest(shape[dim], next, want))
        gains.push_back(next.drop_front(have.size()));
    return gains;
  }

  bool canLose(int64_t dim, ArrayRef<int16_t> axes) const {
    ArrayRef<int16_t> have = current.dims[dim];
    return getSurplus(dim).take_back(axes.size()) == axes &&
           grid.shardsNest(shape[dim], have.drop_back(axes.size()), have);
  }

  bool take(ReshardStep::Kind kind, Axes axes, int64_t fromDim, int64_t toDim) {
    if (fromDim != kNoDim)
      current.dims[fromDim].pop_back_n(axes.size());
    if (toDim != kNoDim)
      current.dims[toDim].append(axes);
    if (kind == ReshardStep::CountOnce)
      current.partial |= toSet(axes);
    else
      current.partial &= ~toSet(axes);
    steps.push_back({kind, std::move(axes), fromDim, toDim, current});
    return true;
  }

  bool split(ReshardStep::Kind kind, AxisSet available) {
    for (int64_t dim : getDims())
      for (ArrayRef<int16_t> axes : getGains(dim))
        if (!(toSet(axes) & ~available))
          return take(kind, Axes(axes), kNoDim, dim);
    return false;
  }

  bool exchange() {
    for (int64_t toDim : getDims())
      for (ArrayRef<int16_t> axes : getGains(toDim))
        for (int64_t fromDim : getDims())
          if (canLose(fromDim, axes))
            return take(ReshardStep::AllToAll, Axes(axes), fromDim, toDim);
    return false;
  }

  bool reduce() {
    return getOwedAxes() &&
           take(ReshardStep::AllReduce, toAxes(getOwedAxes()), kNoDim, kNoDim);
  }

  /// Takes first a dimension that stands in the way of a later split, so that
  /// the tensor shrinks again before the other dimensions grow.
  bool gather() {
    AxisSet wanted = target.getSplitAxes();
    int64_t best = kNoDim;
    int bestUrgency = -1;
    for (int64_t dim : getDims()) {
      ArrayRef<int16_t> surplus = getSurplus(dim);
      if (surplus.empty())
        continue;
      size_t kept = current.dims[dim].size() - surplus.size();
      int urgency = target.dims[dim].size() > kept ? 2
                    : toSet(surplus) & wanted      ? 1
                                                   : 0;
      if (urgency > bestUrgency)
        std::tie(best, bestUrgency) = std::pair(dim, urgency);
    }
    return best != kNoDim &&
           take(ReshardStep::AllGather, Axes(getSurplus(best)), best, kNoDim);
  }

  const Grid &grid;
  ArrayRef<int64_t> shape;
  Layout current;
  Layout target;
  SmallVector<ReshardStep> steps;
};
} // namespace

SmallVector<ReshardStep> tok::planReshard(const Grid &grid,
                                          ArrayRef<int64_t> shape,
                                          const Layout &from,
                                          const Layout &to) {
  if (from == to)
    return {};
  return Planner(grid, shape, from, to).plan();
}

double tok::estimateBytes(const Grid &grid, RankedTensorType type,
                          const Layout &layout) {
  double bytes = getStorageBytes(type.getElementType());
  for (auto [size, axes] : llvm::zip_equal(type.getShape(), layout.dims)) {
    int64_t numShards = grid.getNumShards(axes);
    bytes *= ShapedType::isDynamic(size) ? kAssumedDynamicSize / numShards
                                         : getShardSize(size, numShards);
  }
  return bytes;
}

double tok::getReshardCost(const Grid &grid, RankedTensorType type,
                           const Layout &from, const Layout &to) {
  SmallVector<ReshardStep> steps = planReshard(grid, type.getShape(), from, to);
  const Layout *before = &from;
  double cost = 0;
  for (const ReshardStep &step : steps) {
    if (step.kind != ReshardStep::Slice && step.kind != ReshardStep::CountOnce)
      cost += kLatencyBytes + std::max(estimateBytes(grid, type, *before),
                                       estimateBytes(grid, type, step.layout));
    before = &step.layout;
  }
  return cost;
}
