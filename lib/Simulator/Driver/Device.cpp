//===- Device.cpp - The device and its context ----------------------------===//

#include "Driver/Driver.h"

#include <algorithm>

using namespace tokir::sim;

// cuda.h leaves this for the driver to define.
// NOLINTBEGIN(readability-identifier-naming)
struct CUctx_st {
  std::atomic<int> numRetains = 0;
};
// NOLINTEND(readability-identifier-naming)

static std::atomic<bool> isInitialized;
static CUctx_st primaryContext;
/// How often this thread has pushed the context, there being only one.
static thread_local unsigned contextDepth;

static CUresult guardOnDevice(CUdevice device,
                              const std::function<void()> &body) {
  return guard([&] {
    if (!isInitialized)
      fail(CUDA_ERROR_NOT_INITIALIZED, "cuInit has not been called");
    if (device != 0)
      fail(CUDA_ERROR_INVALID_DEVICE, "there is no device %d", device);
    body();
  });
}

static void checkContext(CUcontext context) {
  if (context != &primaryContext || context->numRetains <= 0)
    fail(CUDA_ERROR_INVALID_CONTEXT, "the context is not a retained one");
}

static CUcontext getCurrentContext() {
  if (contextDepth == 0)
    fail(CUDA_ERROR_INVALID_CONTEXT, "this thread has no current context");
  return &primaryContext;
}

CUresult tokir::sim::guardInContext(const std::function<void()> &body) {
  return guardOnDevice(0, [&] {
    checkContext(getCurrentContext());
    body();
  });
}

//===----------------------------------------------------------------------===//
// The device
//===----------------------------------------------------------------------===//

CUresult cuInit(unsigned flags) {
  return guard([&] {
    if (flags != 0)
      fail(CUDA_ERROR_INVALID_VALUE, "cuInit takes no flags");
    isInitialized = true;
  });
}

CUresult cuDriverGetVersion(int *version) {
  return guard([&] { setOutput(version, CUDA_VERSION); });
}

CUresult cuDeviceGetCount(int *count) {
  return guardOnDevice(0, [&] { setOutput(count, 1); });
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
  return guardOnDevice(ordinal, [&] { setOutput(device, ordinal); });
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute,
                              CUdevice device) {
  return guardOnDevice(device, [&] {
    if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)
      setOutput(value, 9);
    else if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)
      setOutput(value, 0);
    else
      fail(CUDA_ERROR_NOT_SUPPORTED, "only the chip can be asked for");
  });
}

//===----------------------------------------------------------------------===//
// The context
//===----------------------------------------------------------------------===//

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
  return guardOnDevice(device, [&] {
    setOutput(context, &primaryContext);
    ++primaryContext.numRetains;
  });
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  return guardOnDevice(device, [&] {
    checkContext(&primaryContext);
    --primaryContext.numRetains;
  });
}

CUresult cuCtxPushCurrent(CUcontext context) {
  return guardOnDevice(0, [&] {
    checkContext(context);
    ++contextDepth;
  });
}

CUresult cuCtxPopCurrent(CUcontext *context) {
  return guardOnDevice(0, [&] {
    CUcontext popped = getCurrentContext();
    --contextDepth;
    if (context)
      setOutput(context, popped);
  });
}

CUresult cuCtxSetCurrent(CUcontext context) {
  return guardOnDevice(0, [&] {
    if (context)
      checkContext(context);
    contextDepth = std::max(contextDepth, 1U) - (context == nullptr);
  });
}

CUresult cuCtxGetCurrent(CUcontext *context) {
  return guardOnDevice(
      0, [&] { setOutput(context, contextDepth ? &primaryContext : nullptr); });
}
