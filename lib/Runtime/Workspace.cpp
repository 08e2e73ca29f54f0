//===- Workspace.cpp - A call's memory ------------------------------------===//
//
// First fit. A range is reused as soon as it is released, because all of a
// call's work is on one stream.
//
//===----------------------------------------------------------------------===//

#include "Workspace.h"

#include <algorithm>

using namespace tokir::runtime;

Workspace::Workspace(Device &device, const TokirCallOptions &options)
    : device(device), stream(options.stream), allocator(options.allocator),
      base(static_cast<char *>(options.workspace)),
      capacity(options.workspaceBytes) {
  if (!isAligned(base))
    throw Error(TokirErrorInvalidValue, "the workspace must be aligned to ",
                TOKIR_TENSOR_ALIGNMENT, " bytes");
  if (!allocator.allocate != !allocator.free)
    throw Error(TokirErrorInvalidValue,
                "the allocator needs both `allocate` and `free`");
}

Buffer Workspace::allocateLasting(TokirElementType type, const Shape &shape) {
  int64_t bytes = countBytes(shape, getElementBytes(type));
  if (!allocator.allocate)
    return device.allocate(bytes, stream);
  // Each allocation needs an address of its own.
  if (bytes == 0)
    return allocateLasting(type, {1});

  void *data = allocator.allocate(type, static_cast<int64_t>(shape.size()),
                                  shape.data(), allocator.userData);
  if (!data)
    throw Error(TokirErrorOutOfMemory,
                "out of memory: the allocator could not provide ", bytes,
                " bytes");
  Buffer buffer(static_cast<char *>(data), [owner = allocator](char *data) {
    owner.free(data, owner.userData);
  });
  if (!isAligned(data))
    throw Error(TokirErrorInvalidValue, "the allocator must align to ",
                TOKIR_TENSOR_ALIGNMENT, " bytes");
  return buffer;
}

Tensor Workspace::cloneLasting(const Tensor &tensor) {
  Tensor copy = Tensor::packed(allocateLasting(tensor.type, tensor.shape),
                               tensor.type, tensor.shape);
  device.copy(copy, tensor, stream);
  return copy;
}

Buffer Workspace::allocate(int64_t bytes) {
  // No device has this much, and sums of smaller sizes do not overflow.
  if (bytes > int64_t{1} << 56)
    throw Error(TokirErrorOutOfMemory, "out of memory: could not allocate ",
                bytes, " bytes");
  // Temporaries share no cache line.
  constexpr int64_t granule = 128;
  int64_t size = divideCeil(std::max<int64_t>(bytes, 1), granule) * granule;
  int64_t offset = 0;
  for (auto [start, end] : taken) {
    if (start - offset >= size)
      break;
    offset = end;
  }
  peakBytes = std::max(peakBytes, offset + size);
  if (base && peakBytes > capacity)
    throw Error(TokirErrorOutOfMemory, "the workspace has ", capacity,
                " bytes, but the call needs at least ", peakBytes);

  Buffer poolMemory = base ? nullptr : allocateLasting(TokirTypeU8, {bytes});
  char *data = base ? base + offset : poolMemory.get();
  taken[offset] = offset + size;
  return {data, Release{this, offset, std::move(poolMemory)}};
}

Buffer Workspace::getPoolMemory(const Buffer &temporary) {
  Release *release = std::get_deleter<Release>(temporary);
  return release ? release->poolMemory : temporary;
}
