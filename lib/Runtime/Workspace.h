//===- Workspace.h - A call's memory ----------------------------*- C++ -*-===//
//
// Places temporaries in the caller's workspace. Without one they come from the
// caller's allocator or the device's pool, as results do, but are still placed,
// which tells the size that would do.
//
//===----------------------------------------------------------------------===//

#ifndef TOKIR_LIB_RUNTIME_WORKSPACE_H
#define TOKIR_LIB_RUNTIME_WORKSPACE_H

#include "Device.h"

namespace tokir::runtime {

class Workspace {
public:
  Workspace(Device &device, const TokirCallOptions &options);

  /// The buffer must not outlive the workspace.
  Buffer allocate(int64_t bytes);
  int64_t getPeakBytes() const { return peakBytes; }

  /// Returns memory that may outlive the call.
  Buffer allocateLasting(TokirElementType type, const Shape &shape);
  Tensor cloneLasting(const Tensor &tensor);

  /// The memory behind `temporary`, if that may outlive the call.
  static Buffer getPoolMemory(const Buffer &temporary);

private:
  struct Release {
    void operator()(char *) {
      workspace->taken.erase(offset);
      poolMemory.reset();
    }

    Workspace *workspace;
    int64_t offset;
    Buffer poolMemory;
  };

  Device &device;
  Stream stream;
  TokirAllocator allocator;
  char *base;
  int64_t capacity;
  /// The end of each range that is in use, by its start.
  std::map<int64_t, int64_t> taken;
  int64_t peakBytes = 0;
};

} // namespace tokir::runtime

#endif // TOKIR_LIB_RUNTIME_WORKSPACE_H
