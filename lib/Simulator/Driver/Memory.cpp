//===- Memory.cpp - Allocations, copies and fills -------------------------===//

#include "Driver/Driver.h"

#include <cstdlib>
#include <cstring>

using namespace tokir::sim;

static auto &getDeviceAllocations() {
  static auto *table = new HandleTable<CUdeviceptr, Allocation>(
      "device allocation", CUDA_ERROR_INVALID_VALUE);
  return *table;
}

namespace {
struct HostAllocation {
  std::unique_ptr<char, void (*)(void *)> memory;
  size_t bytes;
};
} // namespace

static auto &getHostAllocations() {
  static auto *table = new HandleTable<void *, HostAllocation>(
      "host allocation", CUDA_ERROR_INVALID_VALUE);
  return *table;
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes) {
  return guardInContext([&] {
    checkCapturesAllow("allocating");
    if (bytes == 0)
      fail(CUDA_ERROR_INVALID_VALUE, "cannot allocate 0 bytes");
    std::shared_ptr<Allocation> allocation = Allocation::create(bytes);
    setOutput(address, allocation->getAddress());
    getDeviceAllocations().add(*address, allocation);
  });
}

CUresult cuMemFree(CUdeviceptr address) {
  return guardInContext([&] {
    checkCapturesAllow("freeing");
    if (address)
      getDeviceAllocations().remove(address);
  });
}

CUresult cuMemAllocHost(void **pointer, size_t bytes) {
  return guardInContext([&] {
    checkCapturesAllow("allocating");
    void *memory = nullptr;
    if (posix_memalign(&memory, 256, bytes ? bytes : 1) != 0)
      throw std::bad_alloc();
    auto owner = std::make_shared<HostAllocation>(
        HostAllocation{{static_cast<char *>(memory), std::free}, bytes});
    setOutput(pointer, memory);
    getHostAllocations().add(memory, owner);
  });
}

CUresult cuMemFreeHost(void *pointer) {
  return guardInContext([&] {
    checkCapturesAllow("freeing");
    getHostAllocations().remove(pointer);
  });
}

//===----------------------------------------------------------------------===//
// Copies
//===----------------------------------------------------------------------===//

namespace {
/// A non-empty range of device memory that an argument names.
struct DeviceRange {
  DeviceRange(CUdeviceptr address, size_t bytes, const char *access) {
    try {
      memory = Allocation::find(address, bytes, access);
    } catch (Fault &fault) {
      fault.result = CUDA_ERROR_INVALID_VALUE;
      throw;
    }
    offset = address - memory->getAddress();
    traffic = alignUp(address % sectorBytes + bytes, sectorBytes);
  }

  std::shared_ptr<Allocation> memory;
  size_t offset;
  /// The bytes of all the sectors that the range touches.
  uint64_t traffic;
};

/// One side of a copy.
struct Place {
  bool isOnDevice;
  uint64_t address;

  void *getHostPointer() const {
    auto *pointer = reinterpret_cast<void *>(address);
    checkHostPointer(pointer);
    return pointer;
  }

  bool isPageable() const {
    if (isOnDevice)
      return false;
    auto *pointer = reinterpret_cast<char *>(address);
    auto locked = getHostAllocations().findAtOrBelow(pointer);
    return !locked || pointer >= locked->memory.get() + locked->bytes;
  }
};
} // namespace

static Place onDevice(CUdeviceptr address) { return {true, address}; }

static Place onHost(const void *pointer) {
  return {false, reinterpret_cast<uint64_t>(pointer)};
}

static void copyRow(Place to, Place from, size_t bytes, Counts &counts) {
  if (to.isOnDevice && from.isOnDevice) {
    DeviceRange source(from.address, bytes, "read");
    DeviceRange target(to.address, bytes, "write");
    target.memory->copy(target.offset, *source.memory, source.offset, bytes);
    counts.readBytes += source.traffic;
    counts.writtenBytes += target.traffic;
  } else if (to.isOnDevice) {
    DeviceRange target(to.address, bytes, "write");
    target.memory->write(target.offset, from.getHostPointer(), bytes);
  } else if (from.isOnDevice) {
    DeviceRange source(from.address, bytes, "read");
    source.memory->read(source.offset, to.getHostPointer(), bytes);
  } else {
    std::memmove(to.getHostPointer(), from.getHostPointer(), bytes);
  }
}

static void copyRows(Place to, size_t toPitch, Place from, size_t fromPitch,
                     size_t bytes, size_t numRows) {
  if (bytes == 0 || numRows == 0)
    return;
  Counts counts;
  for (size_t row = 0; row < numRows; ++row) {
    copyRow(to, from, bytes, counts);
    to.address += toPitch;
    from.address += fromPitch;
  }
  if (to.isOnDevice && from.isOnDevice)
    recordKernel("memcpy", counts);
}

static void enqueueRows(Place to, size_t toPitch, Place from, size_t fromPitch,
                        size_t bytes, size_t numRows, CUstream stream) {
  // The caller takes such a copy for done, and a graph would keep the pointer.
  if (to.isPageable() || from.isPageable())
    checkIsNotCaptured(stream, "a copy of pageable host memory");
  enqueue(stream,
          [=] { copyRows(to, toPitch, from, fromPitch, bytes, numRows); });
}

static CUresult copy(Place to, Place from, size_t bytes, CUstream stream) {
  return guardOnStream(stream,
                       [&] { enqueueRows(to, 0, from, 0, bytes, 1, stream); });
}

static CUresult copyAndWait(Place to, Place from, size_t bytes) {
  return guardInContext([&] {
    checkCapturesAllow("a synchronous copy");
    enqueueRows(to, 0, from, 0, bytes, 1, nullptr);
  });
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t bytes,
                           CUstream stream) {
  return copy(onDevice(to), onHost(from), bytes, stream);
}

CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t bytes,
                           CUstream stream) {
  return copy(onHost(to), onDevice(from), bytes, stream);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes,
                           CUstream stream) {
  return copy(onDevice(to), onDevice(from), bytes, stream);
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void *from, size_t bytes) {
  return copyAndWait(onDevice(to), onHost(from), bytes);
}

CUresult cuMemcpyDtoH(void *to, CUdeviceptr from, size_t bytes) {
  return copyAndWait(onHost(to), onDevice(from), bytes);
}

CUresult cuMemcpyDtoD(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
  return copyAndWait(onDevice(to), onDevice(from), bytes);
}

static Place getPlace(CUmemorytype type, const void *host, CUdeviceptr device,
                      size_t offset) {
  if (type == CU_MEMORYTYPE_HOST)
    return {false, onHost(host).address + offset};
  if (type != CU_MEMORYTYPE_DEVICE)
    fail(CUDA_ERROR_NOT_SUPPORTED, "memory type %d is not simulated", type);
  return onDevice(device + offset);
}

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D *plan, CUstream stream) {
  return guardOnStream(stream, [&] {
    checkHostPointer(plan);
    for (size_t pitch : {plan->srcPitch, plan->dstPitch})
      if (pitch < plan->WidthInBytes || pitch > INT32_MAX)
        fail(CUDA_ERROR_INVALID_VALUE,
             "a pitch of %zu bytes is not between the width, %zu, and %d",
             pitch, plan->WidthInBytes, INT32_MAX);
    Place to = getPlace(plan->dstMemoryType, plan->dstHost, plan->dstDevice,
                        plan->dstY * plan->dstPitch + plan->dstXInBytes);
    Place from = getPlace(plan->srcMemoryType, plan->srcHost, plan->srcDevice,
                          plan->srcY * plan->srcPitch + plan->srcXInBytes);
    enqueueRows(to, plan->dstPitch, from, plan->srcPitch, plan->WidthInBytes,
                plan->Height, stream);
  });
}

CUresult cuMemcpy2D(const CUDA_MEMCPY2D *plan) {
  CUresult result =
      guardInContext([] { checkCapturesAllow("a synchronous copy"); });
  return result == CUDA_SUCCESS ? cuMemcpy2DAsync(plan, nullptr) : result;
}

//===----------------------------------------------------------------------===//
// Fills
//===----------------------------------------------------------------------===//

template <typename Value>
static CUresult fill(CUdeviceptr to, Value value, size_t count,
                     CUstream stream) {
  return guardOnStream(stream, [&] {
    if (count == 0)
      return;
    if (to % sizeof(Value) != 0 || count > deviceMemoryBytes)
      fail(CUDA_ERROR_INVALID_VALUE, "a fill is misaligned or too large");
    enqueue(stream, [=, bytes = count * sizeof(Value)] {
      DeviceRange target(to, bytes, "write");
      target.memory->fill(target.offset, value, sizeof(Value), bytes);
      Counts counts;
      counts.writtenBytes = target.traffic;
      recordKernel("memset", counts);
    });
  });
}

CUresult cuMemsetD8Async(CUdeviceptr to, uint8_t value, size_t count,
                         CUstream stream) {
  return fill(to, value, count, stream);
}

CUresult cuMemsetD16Async(CUdeviceptr to, uint16_t value, size_t count,
                          CUstream stream) {
  return fill(to, value, count, stream);
}

CUresult cuMemsetD32Async(CUdeviceptr to, uint32_t value, size_t count,
                          CUstream stream) {
  return fill(to, value, count, stream);
}

CUresult cuMemsetD8(CUdeviceptr to, uint8_t value, size_t count) {
  return fill(to, value, count, nullptr);
}

CUresult cuMemsetD16(CUdeviceptr to, uint16_t value, size_t count) {
  return fill(to, value, count, nullptr);
}

CUresult cuMemsetD32(CUdeviceptr to, uint32_t value, size_t count) {
  return fill(to, value, count, nullptr);
}
