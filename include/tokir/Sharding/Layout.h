//===- Layout.h - How a tensor lies on a grid -------------------*- C++ -*-===//
//
// The working form of `#tok.sharding`, and the arithmetic of shards. A
// dimension of n elements split p ways has shards of ceil(n / p), and what
// lies past n is padding.
//
//===----------------------------------------------------------------------===//

#ifndef TOKIR_SHARDING_LAYOUT_H
#define TOKIR_SHARDING_LAYOUT_H

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/BuiltinTypes.h"

namespace mlir::tok {

/// Grid axes, outermost first.
using Axes = SmallVector<int16_t, 3>;

/// Grid axes in no order: bit i stands for axis i.
using AxisSet = uint32_t;

/// The search for an op's best split is exponential in the number of axes.
constexpr int64_t kMaxGridRank = 8;

AxisSet toSet(ArrayRef<int16_t> axes);
Axes toAxes(AxisSet set);

inline bool contains(AxisSet set, int16_t axis) { return (set >> axis) & 1; }

struct Layout {
  static Layout whole(int64_t rank) { return {SmallVector<Axes>(rank), 0}; }

  AxisSet getSplitAxes() const;

  bool operator==(const Layout &other) const {
    return dims == other.dims && partial == other.partial;
  }
  bool operator!=(const Layout &other) const { return !(*this == other); }

  /// The axes that split each dimension.
  SmallVector<Axes> dims;
  /// The axes over which a sum is still owed.
  AxisSet partial = 0;
};

/// A `shard.grid` of static shape.
struct Grid {
  int64_t getNumShards(ArrayRef<int16_t> axes) const;

  RankedTensorType getLocalType(RankedTensorType type,
                                const Layout &layout) const;

  /// Whether each shard of a dimension split by `outer` is a run of whole
  /// shards of the same dimension split by `inner`, which extends `outer`. With
  /// 5 rows, the halves (3, 2) are not made of the quarters (2, 2, 1, 0).
  bool shardsNest(int64_t size, ArrayRef<int16_t> outer,
                  ArrayRef<int16_t> inner) const;

  FlatSymbolRefAttr name;
  ArrayRef<int64_t> shape;
};

/// The length of each shard. It is dynamic if `size` is.
int64_t getShardSize(int64_t size, int64_t numShards);

RankedTensorType withDimSize(RankedTensorType type, int64_t dim, int64_t size);

/// Whether the collectives can add elements of this type.
bool isSummable(Type elementType);

} // namespace mlir::tok

#endif // TOKIR_SHARDING_LAYOUT_H
