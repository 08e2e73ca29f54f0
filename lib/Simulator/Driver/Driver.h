//===- Driver.h - What the driver's functions share -------------*- C++ -*-===//

#ifndef TOKIR_SIMULATOR_DRIVER_DRIVER_H
#define TOKIR_SIMULATOR_DRIVER_DRIVER_H

#include "Fault.h"
#include "Machine/Launch.h"

#include <mutex>

namespace tokir::sim {

/// Runs a driver function's body, and turns a fault into its result.
CUresult guard(const std::function<void()> &body);

/// The same, for a function that needs a current context and perhaps a stream.
CUresult guardInContext(const std::function<void()> &body);
CUresult guardOnStream(CUstream stream, const std::function<void()> &body);

/// Runs `work` now, or adds it to the graph that `stream` is captured into.
using Work = std::function<void()>;
void enqueue(CUstream stream, Work work);

/// These fail, and spoil the capture, as the driver does. The first is for what
/// cannot go into a graph; the second for what CUDA calls potentially unsafe,
/// which depends on the capture modes.
void checkIsNotCaptured(CUstream stream, const char *what);
void checkCapturesAllow(const char *what);

/// Fails unless `pointer` is one that the host may use.
void checkHostPointer(const void *pointer);

template <typename T, typename Value>
void setOutput(T *output, Value value) {
  checkHostPointer(static_cast<const void *>(output));
  *output = value;
}

/// Adds to this thread's list for `tokirSimTakeKernelCounts`.
void recordKernel(const std::string &name, const Counts &counts);

/// Owns the objects behind one kind of handle, so that a stale or made-up
/// handle is an error and not a crash.
template <typename Handle, typename Object>
class HandleTable {
public:
  HandleTable(const char *what, CUresult onInvalid)
      : what(what), onInvalid(onInvalid) {}

  void add(Handle handle, std::shared_ptr<Object> object) {
    std::lock_guard lock(mutex);
    objects[handle] = std::move(object);
  }

  std::shared_ptr<Object> get(Handle handle) {
    std::lock_guard lock(mutex);
    return find(handle)->second;
  }

  std::shared_ptr<Object> remove(Handle handle) {
    std::lock_guard lock(mutex);
    return std::move(objects.extract(find(handle)).mapped());
  }

  /// Returns the object with the greatest handle up to `limit`, or null.
  std::shared_ptr<Object> findAtOrBelow(Handle limit) {
    std::lock_guard lock(mutex);
    auto above = objects.upper_bound(limit);
    return above == objects.begin() ? nullptr : std::prev(above)->second;
  }

private:
  auto find(Handle handle) {
    auto found = objects.find(handle);
    if (found == objects.end())
      fail(onInvalid, "invalid %s: it was released, or never existed", what);
    return found;
  }

  const char *what;
  CUresult onInvalid;
  std::mutex mutex;
  std::map<Handle, std::shared_ptr<Object>> objects;
};

} // namespace tokir::sim

#endif // TOKIR_SIMULATOR_DRIVER_DRIVER_H
