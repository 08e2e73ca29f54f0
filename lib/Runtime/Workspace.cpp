//===- Workspace.cpp - A call's temporaries -------------------------------===//
//
// First fit. A range is reused as soon as it is released, because all of a
// call's work is on one stream.
//
//===----------------------------------------------------------------------===//

#include "Workspace.h"

#include <algorithm>

using namespace tokir::runtime;

Workspace::Workspace(Device &device, const TokirCallOptions &options)
    : device(device), stream(options.stream),
      base(static_cast<char *>(options.workspace)),
      capacity(options.workspaceBytes) {
  if (!isAligned(base))
    throw Error(TokirErrorInvalidValue, "the workspace must be aligned to ",
                TOKIR_TENSOR_ALIGNMENT, " bytes");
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

  Buffer poolMemory = base ? nullptr : device.allocate(bytes, stream);
  char *data = base ? base + offset : poolMemory.get();
  taken[offset] = offset + size;
  return {data, Release{this, offset, std::move(poolMemory)}};
}

Buffer Workspace::getPoolMemory(const Buffer &temporary) {
  Release *release = std::get_deleter<Release>(temporary);
  return release ? release->poolMemory : temporary;
}
