//===- Grid.cpp - Ranks and their shards ----------------------------------===//
//
// Of n elements over p shards, shard i starts at i * ceil(n / p). What lies
// past n is padding, so the last shards may be short or hold nothing at all.
//
//===----------------------------------------------------------------------===//

#include "Grid.h"

#include <algorithm>

namespace tokir::runtime {

int64_t Grid::getStride(int64_t axis) const {
  int64_t stride = 1;
  for (size_t inner = axis + 1; inner < shape.size(); ++inner)
    stride *= shape[inner];
  return stride;
}

std::vector<int64_t> Grid::getGroup(int64_t rank, const Shape &axes) const {
  std::vector<int64_t> group = {rank};
  for (int64_t axis : axes) {
    int64_t own = getCoordinate(rank, axis), stride = getStride(axis);
    std::vector<int64_t> wider;
    for (int64_t member : group)
      for (int64_t coordinate = 0; coordinate < shape[axis]; ++coordinate)
        wider.push_back(member + (coordinate - own) * stride);
    group = std::move(wider);
  }
  return group;
}

int64_t Grid::getNumShards(const TokirDimInfo &dim) const {
  int64_t count = 1;
  for (int64_t i = 0; i < dim.numAxes; ++i)
    count *= shape[dim.axes[i]];
  return count;
}

Shape Grid::getShardShape(const TokirValueInfo &value,
                          const Shape &globalShape) const {
  Shape shardShape = globalShape;
  for (int64_t dim = 0; dim < value.rank; ++dim)
    if (globalShape[dim] != TOKIR_DYNAMIC_SIZE)
      shardShape[dim] =
          divideCeil(globalShape[dim], getNumShards(value.dims[dim]));
  return shardShape;
}

Grid::Block Grid::locateShard(const TokirValueInfo &value,
                              const Shape &globalShape, int64_t rank) const {
  Shape offsets(value.rank), sizes = getShardShape(value, globalShape);
  for (int64_t dim = 0; dim < value.rank; ++dim) {
    const TokirDimInfo &info = value.dims[dim];
    int64_t shard = 0;
    for (int64_t i = 0; i < info.numAxes; ++i)
      shard = shard * shape[info.axes[i]] + getCoordinate(rank, info.axes[i]);
    offsets[dim] = std::min(shard * sizes[dim], globalShape[dim]);
    sizes[dim] = std::min(sizes[dim], globalShape[dim] - offsets[dim]);
  }
  return {std::move(offsets), std::move(sizes)};
}

Tensor Grid::getOwnedPart(const TokirValueInfo &value, const Tensor &whole,
                          int64_t rank) const {
  auto [offsets, sizes] = locateShard(value, whole.shape, rank);
  return whole.slice(offsets, std::move(sizes));
}

Shape getSplitAxes(const TokirValueInfo &value) {
  std::vector<int64_t> axes;
  for (int64_t dim = 0; dim < value.rank; ++dim)
    axes.insert(axes.end(), value.dims[dim].axes,
                value.dims[dim].axes + value.dims[dim].numAxes);
  return {axes.data(), axes.data() + axes.size()};
}

} // namespace tokir::runtime
