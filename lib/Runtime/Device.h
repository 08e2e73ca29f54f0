//===- Device.h - Where programs run ----------------------------*- C++ -*-===//
//
// What the rest of the runtime needs from the CPU and from a GPU. Work is
// queued on a stream; the CPU ignores the stream and does the work at once.
//
//===----------------------------------------------------------------------===//

#ifndef TOKIR_LIB_RUNTIME_DEVICE_H
#define TOKIR_LIB_RUNTIME_DEVICE_H

#include "Stats.h"
#include "Tensor.h"
#include "ThreadPool.h"

#include <functional>
#include <map>
#include <mutex>

namespace tokir::runtime {

using Stream = void *;

/// A program's kernels, loaded on a device.
class Kernels {
public:
  virtual ~Kernels() = default;
  /// As `tokirRtLaunch` or `tokirRtLaunchEarly`, for a grid that is not empty.
  virtual void launch(int64_t kernel, const int64_t *dims, void **parameters,
                      Stream stream, bool startsEarly) = 0;
};

/// A copy of rows of `width` bytes, one for each position of `dims`.
struct RowCopy {
  /// A pitch is the distance between two neighbours, in bytes.
  struct Dim {
    int64_t size, toPitch, fromPitch;
  };

  /// The copy for one index of the outermost dimension.
  RowCopy getPart(int64_t index) const;

  char *to;
  const char *from;
  int64_t width;
  /// The innermost first.
  std::vector<Dim> dims;
};

class Device : public std::enable_shared_from_this<Device> {
public:
  virtual ~Device() = default;

  virtual DLDevice getDLDevice() const = 0;
  virtual const char *getChip() const { return ""; }
  bool isHost() const { return getDLDevice().device_type == kDLCPU; }

  /// Returns memory from the pool, for work on `stream`. When it is released it
  /// goes to later work on the same stream, so nobody has to wait.
  virtual Buffer allocate(int64_t bytes, Stream stream);
  Tensor allocateTensor(TokirElementType type, Shape shape, Stream stream);
  /// Returns memory that any stream may use, and that bypasses the pool.
  Buffer allocateUnpooled(int64_t bytes);
  virtual void releasePool();
  /// Owns `buffer` until the work that is now queued on `stream` has run.
  virtual void keepUntilDone(const Buffer &buffer, Stream stream) {}

  virtual void clear(char *data, int64_t bytes, Stream stream) = 0;
  /// Copies between two tensors of one shape on this device.
  void copy(const Tensor &to, const Tensor &from, Stream stream);
  /// Returns `tensor` itself if compiled code can use it, or else a copy.
  Tensor pack(const Tensor &tensor, Stream stream);
  Tensor clone(const Tensor &tensor, Stream stream);

  /// Returns once `host` may be reused, unless it is page-locked.
  virtual void upload(void *device, const void *host, int64_t bytes,
                      Stream stream) = 0;
  /// Waits for `stream`.
  virtual void download(void *host, const void *device, int64_t bytes,
                        Stream stream) = 0;
  /// Copies on a stream of its own, which no capture can hold, and waits.
  void uploadNow(void *device, const void *host, int64_t bytes);
  /// These two copy even on the CPU.
  Tensor uploadTensor(const Tensor &host, Stream stream);
  Tensor downloadTensor(const Tensor &tensor, Stream stream);

  /// Runs code of the host's that may use the device's driver.
  virtual int runInContext(const std::function<int()> &code) { return code(); }

  virtual void synchronize(Stream stream) {}
  /// Returns a stream that nobody else uses while the caller holds it.
  virtual std::shared_ptr<void> borrowStream() { return nullptr; }

  /// Returns null if the program has no kernels.
  virtual std::unique_ptr<Kernels> loadKernels(const TokirProgramInfo &info) {
    return nullptr;
  }
  /// Moves the counts of this thread's kernels to `stats`, which may be null.
  virtual void takeKernelCounts(Stats *stats) {}

  virtual void setNumThreads(int64_t count) {}
  virtual void parallelFor(Task task, void *closure, int64_t count) {
    task(0, count, closure);
  }

protected:
  /// Returns null if there is no memory.
  virtual char *allocateBlock(int64_t bytes) = 0;
  virtual void freeBlock(char *block, int64_t bytes) noexcept = 0;
  virtual void copyRows(const RowCopy &rows, Stream stream) = 0;
  /// Whether the device finds stray accesses, which slack or stale contents in
  /// a block would hide.
  virtual bool checksAccesses() const { return false; }

private:
  /// Makes room by emptying the pool before it gives up.
  char *allocateOrThrow(int64_t bytes);

  /// The idle blocks, by stream and size. A subclass releases them when it
  /// dies.
  std::multimap<std::pair<Stream, int64_t>, char *> pool;
  int64_t idleBytes = 0;
  int64_t usedBytes = 0;
  int64_t peakUsedBytes = 0;
};

std::shared_ptr<Device> openCpuDevice(int64_t numThreads, bool ownThreads);
std::shared_ptr<Device> openCudaDevice(int64_t index, bool simulated);

/// A single-threaded CPU device for the runtime's own host tensors.
Device &getHost();

/// Returns an uninitialised tensor from the pool of `getHost()`.
Tensor allocateHostTensor(TokirElementType type, Shape shape);

} // namespace tokir::runtime

#endif // TOKIR_LIB_RUNTIME_DEVICE_H
