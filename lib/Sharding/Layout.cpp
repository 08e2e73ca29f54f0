//===- Layout.cpp - How a tensor lies on a grid ---------------------------===//

#include "tokir/Sharding/Layout.h"

using namespace mlir;
using namespace mlir::tok;

AxisSet tok::toSet(ArrayRef<int16_t> axes) {
  AxisSet set = 0;
  for (int16_t axis : axes)
    set |= AxisSet(1) << axis;
  return set;
}

Axes tok::toAxes(AxisSet set) {
  Axes axes;
  for (int16_t axis = 0; axis < kMaxGridRank; ++axis)
    if (contains(set, axis))
      axes.push_back(axis);
  return axes;
}

AxisSet Layout::getSplitAxes() const {
  AxisSet set = 0;
  for (const Axes &axes : dims)
    set |= toSet(axes);
  return set;
}

int64_t Grid::getNumShards(ArrayRef<int16_t> axes) const {
  int64_t product = 1;
  for (int16_t axis : axes)
    product *= shape[axis];
  return product;
}

RankedTensorType Grid::getLocalType(RankedTensorType type,
                                    const Layout &layout) const {
  SmallVector<int64_t> sizes;
  for (auto [size, axes] : llvm::zip_equal(type.getShape(), layout.dims))
    sizes.push_back(getShardSize(size, getNumShards(axes)));
  return type.clone(sizes);
}

bool Grid::shardsNest(int64_t size, ArrayRef<int16_t> outer,
                      ArrayRef<int16_t> inner) const {
  int64_t few = getNumShards(outer);
  int64_t many = getNumShards(inner);
  if (few == 1 || few == many)
    return true;
  return ShapedType::isStatic(size) &&
         getShardSize(size, few) == many / few * getShardSize(size, many);
}

int64_t tok::getShardSize(int64_t size, int64_t numShards) {
  return ShapedType::isDynamic(size) ? size
                                     : llvm::divideCeilSigned(size, numShards);
}

RankedTensorType tok::withDimSize(RankedTensorType type, int64_t dim,
                                  int64_t size) {
  SmallVector<int64_t> shape(type.getShape());
  shape[dim] = size;
  return type.clone(shape);
}

bool tok::isSummable(Type elementType) {
  if (isa<Float8E4M3FNType, Float8E5M2Type, Float16Type, BFloat16Type,
          Float32Type, Float64Type>(elementType))
    return true;
  return elementType.isInteger() &&
         llvm::is_contained({1U, 8U, 16U, 32U, 64U},
                            elementType.getIntOrFloatBitWidth());
}
