//===- Device.cpp - The device and its context ----------------------------===//

#include "Driver/Driver.h"

#include <algorithm>
#include <cstdio>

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

CUresult cuDeviceGetName(char *name, int length, CUdevice device) {
  return guardOnDevice(device, [&] {
    checkHostPointer(name);
    std::snprintf(name, std::max(length, 0), "tokir simulator");
  });
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device) {
  return guardOnDevice(device, [&] { setOutput(bytes, deviceMemoryBytes); });
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute,
                              CUdevice device) {
  static constexpr std::pair<CUdevice_attribute, int> attributes[] = {
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 9},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 0},
      {CU_DEVICE_ATTRIBUTE_WARP_SIZE, warpSize},
      {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, numMultiprocessors},
      {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, 2 * maxBlockThreads},
      {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, maxBlockThreads},
      {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X, maxBlockDims[0]},
      {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y, maxBlockDims[1]},
      {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z, maxBlockDims[2]},
      {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, maxGridDims[0]},
      {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y, maxGridDims[1]},
      {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z, maxGridDims[2]},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, defaultSharedBytes},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, maxSharedBytes},
      {CU_DEVICE_ATTRIBUTE_MAX_PITCH, INT32_MAX},
      {CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING, 1},
      {CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY, 0},
      {CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED, 1}};
  return guardOnDevice(device, [&] {
    for (auto [known, answer] : attributes)
      if (known == attribute)
        return setOutput(value, answer);
    fail(CUDA_ERROR_NOT_SUPPORTED, "device attribute %d is not simulated",
         attribute);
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

CUresult cuCtxGetDevice(CUdevice *device) {
  return guardInContext([&] { setOutput(device, 0); });
}
