//===- Grid.h - Ranks and their shards --------------------------*- C++ -*-===//
//
// The arithmetic of a device grid. Ranks number it in row-major order.
//
//===----------------------------------------------------------------------===//

#ifndef TOKIR_LIB_RUNTIME_GRID_H
#define TOKIR_LIB_RUNTIME_GRID_H

#include "Tensor.h"

namespace tokir::runtime {

class Grid {
public:
  Grid(int64_t rank, const int64_t *shape) : shape(shape, shape + rank) {}
  explicit Grid(const TokirEntryInfo &entry)
      : Grid(entry.gridRank, entry.gridShape) {}

  const Shape &getShape() const { return shape; }
  int64_t getNumRanks() const { return countBytes(shape, 1); }

  /// The ranks that differ from `rank` only along `axes`, the first outermost.
  std::vector<int64_t> getGroup(int64_t rank, const Shape &axes) const;

  int64_t getNumShards(const TokirDimInfo &dim) const;
  /// The shape of every rank's shard, padding included.
  Shape getShardShape(const TokirValueInfo &value,
                      const Shape &globalShape) const;
  struct Block {
    Shape offsets, sizes;
  };
  /// Where the shard of `rank` lies in the whole tensor, without its padding.
  Block locateShard(const TokirValueInfo &value, const Shape &globalShape,
                    int64_t rank) const;
  /// The part of `whole` that `rank` holds: its shard without the padding.
  Tensor getOwnedPart(const TokirValueInfo &value, const Tensor &whole,
                      int64_t rank) const;

private:
  int64_t getStride(int64_t axis) const;
  int64_t getCoordinate(int64_t rank, int64_t axis) const {
    return rank / getStride(axis) % shape[axis];
  }

  Shape shape;
};

/// The grid axes that split any dimension of `value`.
Shape getSplitAxes(const TokirValueInfo &value);

} // namespace tokir::runtime

#endif // TOKIR_LIB_RUNTIME_GRID_H
