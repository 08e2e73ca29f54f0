//===- Device.cpp - Where programs run ------------------------------------===//
//
// What all devices share: the memory pool, and copies of strided tensors.
//
//===----------------------------------------------------------------------===//

#include "Device.h"

#include <algorithm>
#include <pthread.h>
#include <utility>

namespace tokir::runtime {

/// Guards every device's pool. A fork takes it, so that the child gets no pool
/// that another thread was changing.
static std::mutex poolMutex;
static void lockPools() noexcept { poolMutex.lock(); }
static void unlockPools() noexcept { poolMutex.unlock(); }
[[maybe_unused]] static const int forkHandlerStatus =
    pthread_atfork(lockPools, unlockPools, unlockPools);

/// Rounds up by at most an eighth, so that calls of similar sizes share blocks.
static int64_t roundToSizeClass(int64_t bytes) {
  int64_t step = 256;
  while (step <= bytes / 16)
    step *= 2;
  return bytes > INT64_MAX - step ? bytes : divideCeil(bytes, step) * step;
}

char *Device::allocateOrThrow(int64_t bytes) {
  if (char *block = allocateBlock(bytes))
    return block;
  releasePool();
  if (char *block = allocateBlock(bytes))
    return block;
  throw Error(TokirErrorOutOfMemory, "out of ", isHost() ? "host" : "device",
              " memory: could not allocate ", bytes, " bytes");
}

Buffer Device::allocateUnpooled(int64_t bytes) {
  bytes = std::max<int64_t>(bytes, 1);
  return {allocateOrThrow(bytes),
          [self = shared_from_this(), bytes](char *block) {
            self->freeBlock(block, bytes);
          }};
}

Buffer Device::allocate(int64_t bytes, Stream stream) {
  if (checksAccesses())
    return allocateUnpooled(bytes);

  auto key = std::pair(isHost() ? nullptr : stream,
                       roundToSizeClass(std::max<int64_t>(bytes, 1)));
  std::unique_lock lock(poolMutex);
  char *block = nullptr;
  // A block serves sizes down to half of its own, so that a few blocks cover a
  // whole range of token counts.
  auto idle = pool.lower_bound(key);
  if (idle != pool.end() && idle->first.first == key.first &&
      idle->first.second / 2 <= key.second) {
    std::tie(key, block) = *idle;
    pool.erase(idle);
    idleBytes -= key.second;
  } else {
    // Sizes that keep changing must not make the pool grow for ever.
    constexpr int64_t harmlessBytes = 64 << 20;
    bool isBloated = idleBytes > 4 * peakUsedBytes + harmlessBytes;
    lock.unlock();
    if (isBloated)
      releasePool();
    block = allocateOrThrow(key.second);
    lock.lock();
  }
  usedBytes += key.second;
  peakUsedBytes = std::max(peakUsedBytes, usedBytes);
  lock.unlock();

  return {block, [self = shared_from_this(), key](char *block) {
            std::lock_guard lock(poolMutex);
            self->usedBytes -= key.second;
            if (attempt([&] { self->pool.emplace(key, block); }))
              self->freeBlock(block, key.second);
            else
              self->idleBytes += key.second;
          }};
}

Tensor Device::allocateTensor(TokirElementType type, Shape shape,
                              Stream stream) {
  Buffer buffer = allocate(countBytes(shape, getElementBytes(type)), stream);
  return Tensor::packed(std::move(buffer), type, std::move(shape));
}

void Device::releasePool() {
  std::unique_lock lock(poolMutex);
  auto released = std::exchange(pool, {});
  idleBytes = 0;
  lock.unlock();
  for (auto &[key, block] : released)
    freeBlock(block, key.second);
}

RowCopy RowCopy::getPart(int64_t index) const {
  return {to + index * dims.back().toPitch,
          from + index * dims.back().fromPitch,
          width,
          {dims.begin(), dims.end() - 1}};
}

void Device::copy(const Tensor &to, const Tensor &from, Stream stream) {
  if (from.getBytes() == 0)
    return;
  // Dimensions that are contiguous on both sides count as one.
  RowCopy rows = {to.data, from.data, getElementBytes(from.type), {}};
  for (int64_t dim = from.getRank(); dim-- > 0;) {
    RowCopy::Dim outer = {from.shape[dim], to.strides[dim], from.strides[dim]};
    RowCopy::Dim inner =
        rows.dims.empty() ? RowCopy::Dim{rows.width, 1, 1} : rows.dims.back();
    if (outer.size == 1 || (outer.toPitch == inner.size * inner.toPitch &&
                            outer.fromPitch == inner.size * inner.fromPitch))
      (rows.dims.empty() ? rows.width : rows.dims.back().size) *= outer.size;
    else
      rows.dims.push_back(outer);
  }
  copyRows(rows, stream);
}

Tensor Device::clone(const Tensor &tensor, Stream stream) {
  Tensor result = allocateTensor(tensor.type, tensor.shape, stream);
  copy(result, tensor, stream);
  return result;
}

Tensor Device::pack(const Tensor &tensor, Stream stream) {
  return tensor.isPackedAndAligned() ? tensor : clone(tensor, stream);
}

void Device::uploadNow(void *device, const void *host, int64_t bytes) {
  std::shared_ptr<void> stream = borrowStream();
  upload(device, host, bytes, stream.get());
  synchronize(stream.get());
}

Tensor Device::uploadTensor(const Tensor &host, Stream stream) {
  Tensor packed = host;
  if (!host.isPacked()) {
    packed = allocateHostTensor(host.type, host.shape);
    getHost().copy(packed, host, nullptr);
  }
  Tensor result = allocateTensor(host.type, host.shape, stream);
  upload(result.data, packed.data, packed.getBytes(), stream);
  return result;
}

Tensor Device::downloadTensor(const Tensor &tensor, Stream stream) {
  Tensor packed = pack(tensor, stream);
  Tensor result = allocateHostTensor(tensor.type, tensor.shape);
  download(result.data, packed.data, packed.getBytes(), stream);
  return result;
}

Device &getHost() {
  // Never destroyed: a thread may still be inside a call at exit.
  static auto *host = new std::shared_ptr<Device>(
      openCpuDevice(/*numThreads=*/1, /*ownThreads=*/true));
  return **host;
}

Tensor allocateHostTensor(TokirElementType type, Shape shape) {
  return getHost().allocateTensor(type, std::move(shape), nullptr);
}

} // namespace tokir::runtime
