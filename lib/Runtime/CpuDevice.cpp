//===- CpuDevice.cpp - The host as a device -------------------------------===//
//
// Its kernels are the program's own code, so it only adds memory and threads.
//
//===----------------------------------------------------------------------===//

#include "Device.h"
#include "ThreadPool.h"

#include <cstdlib>
#include <cstring>
#include <sched.h>

using namespace tokir::runtime;

namespace {
class CpuDevice : public Device {
public:
  explicit CpuDevice(int64_t numThreads) : threads(numThreads) {}
  ~CpuDevice() override { releasePool(); }

  DLDevice getDLDevice() const override { return hostDLDevice; }

  void upload(void *device, const void *host, int64_t bytes,
              Stream stream) override {
    if (bytes != 0)
      std::memcpy(device, host, bytes);
  }

  void download(void *host, const void *device, int64_t bytes,
                Stream stream) override {
    upload(host, device, bytes, stream);
  }

  void parallelFor(Task task, void *closure, int64_t count) override {
    threads.parallelFor(task, closure, count);
  }

private:
  char *allocateBlock(int64_t bytes) override {
    constexpr size_t cacheLineBytes = 64;
    void *block = nullptr;
    if (posix_memalign(&block, cacheLineBytes, bytes) != 0)
      return nullptr;
    return static_cast<char *>(block);
  }

  void freeBlock(char *block) noexcept override { std::free(block); }

  void copyRows(const RowCopy &rows, Stream stream) override {
    for (int64_t row = 0; row < rows.height; ++row)
      std::memcpy(rows.to + row * rows.toPitch,
                  rows.from + row * rows.fromPitch, rows.width);
  }

  ThreadPool threads;
};
} // namespace

static int64_t countUsableCores() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof(cores), &cores) == 0)
    return CPU_COUNT(&cores);
  return std::max(std::thread::hardware_concurrency(), 1U);
}

std::shared_ptr<Device> tokir::runtime::openCpuDevice(int64_t numThreads) {
  return std::make_shared<CpuDevice>(numThreads ? numThreads
                                                : countUsableCores());
}
