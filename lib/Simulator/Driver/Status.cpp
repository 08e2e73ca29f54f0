//===- Status.cpp - Errors and counts -------------------------------------===//

#include "Driver/Driver.h"
#include "tokir-c/Simulator.h"

#include <utility>

using namespace tokir::sim;

static thread_local std::string lastFault;
static thread_local std::vector<std::pair<std::string, Counts>> kernelsRun;

CUresult tokir::sim::guard(const std::function<void()> &body) {
  try {
    body();
    return CUDA_SUCCESS;
  } catch (Fault &fault) {
    lastFault = std::move(fault.message);
    return fault.result;
  } catch (const std::bad_alloc &) {
    lastFault = "the host is out of memory";
    return CUDA_ERROR_OUT_OF_MEMORY;
  }
}

void tokir::sim::checkHostPointer(const void *pointer) {
  if (!pointer)
    fail(CUDA_ERROR_INVALID_VALUE, "a pointer is null");
  if (Allocation::isDeviceAddress(pointer))
    fail(CUDA_ERROR_INVALID_VALUE,
         "host access to device memory: %p was given as a host pointer",
         pointer);
}

void tokir::sim::recordKernel(const std::string &name, const Counts &counts) {
  kernelsRun.emplace_back(name, counts);
}

const char *tokirSimGetLastFault() { return lastFault.c_str(); }

void tokirSimTakeKernelCounts(void (*visit)(const TokirSimKernelCounts *,
                                            void *),
                              void *userData) {
  for (const auto &[name, counts] : std::exchange(kernelsRun, {})) {
    auto toInt = [](uint64_t count) { return static_cast<int64_t>(count); };
    TokirSimKernelCounts kernel = {name.c_str(),
                                   toInt(counts.readBytes),
                                   toInt(counts.writtenBytes),
                                   toInt(counts.warpInstructions),
                                   toInt(counts.blocks),
                                   toInt(counts.longestWarpInstructions),
                                   toInt(counts.distinctReadBytes),
                                   toInt(counts.barriers)};
    if (visit)
      visit(&kernel, userData);
  }
}

int64_t tokirSimGetReadBytes(uint64_t address) {
  int64_t bytes = -1;
  guard([&] {
    bytes =
        static_cast<int64_t>(Allocation::find(address, 1, "query")->readBytes);
  });
  return bytes;
}

namespace {
struct ResultInfo {
  CUresult result;
  const char *name;
  const char *description;
};
} // namespace

/// Knows the results that the simulator returns.
static CUresult describe(CUresult result, const char *ResultInfo::*field,
                         const char **text) {
#define RESULT(name, description)                                              \
  {                                                                            \
    name, #name, description                                                   \
  }
  static constexpr ResultInfo infos[] = {
      RESULT(CUDA_SUCCESS, "no error"),
      RESULT(CUDA_ERROR_INVALID_VALUE, "invalid argument"),
      RESULT(CUDA_ERROR_OUT_OF_MEMORY, "out of memory"),
      RESULT(CUDA_ERROR_NOT_INITIALIZED, "the driver is not initialized"),
      RESULT(CUDA_ERROR_INVALID_DEVICE, "invalid device"),
      RESULT(CUDA_ERROR_INVALID_CONTEXT, "invalid context"),
      RESULT(CUDA_ERROR_NO_BINARY_FOR_GPU, "no code for this device"),
      RESULT(CUDA_ERROR_INVALID_PTX, "invalid PTX"),
      RESULT(CUDA_ERROR_INVALID_HANDLE, "invalid handle"),
      RESULT(CUDA_ERROR_NOT_FOUND, "name not found"),
      RESULT(CUDA_ERROR_ILLEGAL_ADDRESS, "illegal memory access"),
      RESULT(CUDA_ERROR_LAUNCH_TIMEOUT, "the kernel ran for too long"),
      RESULT(CUDA_ERROR_MISALIGNED_ADDRESS, "misaligned address"),
      RESULT(CUDA_ERROR_INVALID_PC, "invalid branch target"),
      RESULT(CUDA_ERROR_LAUNCH_FAILED, "the kernel failed"),
      RESULT(CUDA_ERROR_ILLEGAL_STATE, "not allowed in this state"),
      RESULT(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "not allowed in a capture"),
      RESULT(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "the capture is spoilt"),
      RESULT(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, "would wait for a capture"),
      RESULT(CUDA_ERROR_NOT_SUPPORTED, "not supported")};
#undef RESULT
  if (!text)
    return CUDA_ERROR_INVALID_VALUE;
  *text = nullptr;
  for (const ResultInfo &info : infos)
    if (info.result == result)
      *text = info.*field;
  return *text ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorName(CUresult error, const char **text) {
  return describe(error, &ResultInfo::name, text);
}

CUresult cuGetErrorString(CUresult error, const char **text) {
  return describe(error, &ResultInfo::description, text);
}
