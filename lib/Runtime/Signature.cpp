//===- Signature.cpp - Checking tensors against an entry ------------------===//
//
// Compiled code trusts its arguments, so this is all that guards it.
//
//===----------------------------------------------------------------------===//

#include "Signature.h"

#include <algorithm>

namespace tokir::runtime {

static std::string formatDevice(DLDevice device) {
  if (device.device_type == kDLCPU)
    return "the CPU";
  if (device.device_type == kDLCUDA)
    return concat("GPU ", device.device_id);
  return concat("a device of DLPack type ", +device.device_type);
}

void checkIsOn(const DLTensor &tensor, DLDevice device) {
  DLDeviceType type = tensor.device.device_type;
  bool isUsable = device.device_type == kDLCPU
                      ? type == kDLCPU || type == kDLCUDAHost
                      : type == kDLCUDAManaged ||
                            (type == kDLCUDA &&
                             tensor.device.device_id == device.device_id);
  if (!isUsable)
    throw Error(TokirErrorInvalidType, "expected a tensor on ",
                formatDevice(device), ", but got one on ",
                formatDevice(tensor.device));
}

void checkNumRanks(const TokirEntryInfo &entry, int64_t numRanks) {
  Grid grid(entry);
  if (grid.getNumRanks() == numRanks)
    return;
  if (entry.gridRank == 0)
    throw Error(TokirErrorInvalidValue, "@", entry.name,
                " is not sharded, so it runs on 1 rank, not on ", numRanks);
  throw Error(TokirErrorInvalidValue, "@", entry.name, " has a grid of shape ",
              formatShape(grid.getShape()), ", so it runs on ",
              grid.getNumRanks(), " ranks, not on ", numRanks);
}

Shape Slot::getDeclaredShape() const {
  Shape shape(info.rank);
  for (int64_t dim = 0; dim < info.rank; ++dim)
    shape[dim] = info.dims[dim].globalSize;
  return shape;
}

std::string Slot::getName() const {
  if (info.name && *info.name)
    return concat(role, " ", position, " (%", info.name, ")");
  return concat(role, " ", position);
}

Tensor Slot::accept(const DLTensor &tensor, DLDevice device) const {
  try {
    if (getElementType(tensor.dtype) != getType())
      throw Error(TokirErrorInvalidType, "expected element type ",
                  tokirElementTypeGetName(getType()), ", but got ",
                  formatType(tensor.dtype));
    checkIsOn(tensor, isScalar() ? hostDLDevice : device);
    return Tensor::view(tensor);
  } catch (const Error &error) {
    throw Error(error.getKind(), getName(), ": ", error.what());
  }
}

bool Slot::canUseInPlace(const Tensor &argument, DLDevice device) const {
  int64_t elementBytes = getElementBytes(argument.type);
  int64_t alignment = TOKIR_TENSOR_ALIGNMENT;
  if (device.device_type == kDLCPU && !isDonated())
    alignment = info.flags & TokirValueUnaligned ? 1 : elementBytes;
  bool hasLayout =
      isTable() ? argument.strides[0] > 0 && argument.strides[1] == elementBytes
                : argument.isPacked();
  return hasLayout &&
         reinterpret_cast<uintptr_t>(argument.data) % alignment == 0;
}

void Slot::checkShape(const Shape &shape, const Shape &expected,
                      const char *what) const {
  auto matches = [](int64_t size, int64_t wanted) {
    return size >= 0 && (wanted == TOKIR_DYNAMIC_SIZE || size == wanted);
  };
  if (!std::equal(shape.begin(), shape.end(), expected.begin(), expected.end(),
                  matches))
    throw Error(TokirErrorInvalidValue, getName(), ": expected ", what, " ",
                formatShape(expected), ", but got ", formatShape(shape));
}

Shape Slot::checkGivenShape(const int64_t *given) const {
  if (!given)
    return getDeclaredShape();
  Shape shape(given, given + info.rank);
  checkShape(shape, getDeclaredShape(), "global shape");
  return shape;
}

Shape Slot::findGlobalShape(const Grid &grid, const Shape &shardShape,
                            const int64_t *given) const {
  Shape globalShape = checkGivenShape(given);
  for (int64_t dim = 0; dim < info.rank; ++dim) {
    if (globalShape[dim] != TOKIR_DYNAMIC_SIZE)
      continue;
    if (grid.getNumShards(info.dims[dim]) != 1)
      throw Error(TokirErrorInvalidValue, getName(), ": dimension ", dim,
                  " is dynamic and split, so the call needs its global shape");
    globalShape[dim] = shardShape[dim];
  }
  return globalShape;
}

Shape Slot::checkShard(const Grid &grid, const Shape &shardShape,
                       const int64_t *given) const {
  checkShape(shardShape, grid.getShardShape(info, checkGivenShape(given)),
             grid.getShape().empty() || getSplitAxes(info).empty()
                 ? "shape"
                 : "a shard of shape");
  return findGlobalShape(grid, shardShape, given);
}

} // namespace tokir::runtime
