//===- CpuDevice.cpp - The host as a device -------------------------------===//
//
// Its kernels are the program's own code, so it only adds memory and threads.
//
//===----------------------------------------------------------------------===//

#include "CpuThreads.h"
#include "Device.h"

#include <cstdlib>
#include <cstring>
#include <sys/mman.h>

using namespace tokir::runtime;

namespace {
class CpuDevice : public Device {
public:
  CpuDevice(int64_t numThreads, bool ownThreads)
      : threads(numThreads, ownThreads) {}
  ~CpuDevice() override { Device::releasePool(); }

  DLDevice getDLDevice() const override { return hostDLDevice; }

  void clear(char *data, int64_t bytes, Stream stream) override {
    std::memset(data, 0, bytes);
  }

  void upload(void *device, const void *host, int64_t bytes,
              Stream stream) override {
    if (bytes != 0)
      std::memcpy(device, host, bytes);
  }

  void download(void *host, const void *device, int64_t bytes,
                Stream stream) override {
    upload(host, device, bytes, stream);
  }

  void setNumThreads(int64_t count) override { threads.setCount(count); }

  void parallelFor(Task task, void *closure, int64_t count) override {
    threads.parallelFor(task, closure, count);
  }

private:
  /// Large blocks come straight from the system. `free` would keep them in the
  /// arena of the thread that allocated them, even once that thread has ended.
  static constexpr int64_t minMappedBytes = 128 << 10;

  char *allocateBlock(int64_t bytes) override {
    if (bytes >= minMappedBytes) {
      void *pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
      return pages == MAP_FAILED ? nullptr : static_cast<char *>(pages);
    }
    constexpr size_t cacheLineBytes = 64;
    void *block = nullptr;
    if (posix_memalign(&block, cacheLineBytes, bytes) != 0)
      return nullptr;
    return static_cast<char *>(block);
  }

  void freeBlock(char *block, int64_t bytes) noexcept override {
    if (bytes >= minMappedBytes)
      munmap(block, bytes);
    else
      std::free(block);
  }

  void copyRows(const RowCopy &rows, Stream stream) override {
    if (rows.dims.size() > 1) {
      for (int64_t i = 0; i < rows.dims.back().size; ++i)
        copyRows(rows.getPart(i), stream);
      return;
    }
    RowCopy::Dim dim = rows.dims.empty() ? RowCopy::Dim{1, 0, 0} : rows.dims[0];
    auto copyAll = [&](int64_t width) {
      for (int64_t i = 0; i < dim.size; ++i)
        std::memcpy(rows.to + i * dim.toPitch, rows.from + i * dim.fromPitch,
                    width);
    };
    // A constant width spares each element a call.
    switch (rows.width) {
    case 2:
      return copyAll(2);
    case 4:
      return copyAll(4);
    default:
      return copyAll(rows.width);
    }
  }

  CpuThreads threads;
};
} // namespace

std::shared_ptr<Device> tokir::runtime::openCpuDevice(int64_t numThreads,
                                                      bool ownThreads) {
  return std::make_shared<CpuDevice>(numThreads, ownThreads);
}
