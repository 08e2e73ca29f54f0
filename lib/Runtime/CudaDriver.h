//===- CudaDriver.h - The CUDA driver's functions ---------------*- C++ -*-===//
//
// The driver, or the simulator in its place, loaded when a device is opened.
//
//===----------------------------------------------------------------------===//

#ifndef TOKIR_LIB_RUNTIME_CUDADRIVER_H
#define TOKIR_LIB_RUNTIME_CUDADRIVER_H

#include "Error.h"
#include "SharedLibrary.h"
#include "tokir-c/Simulator.h"

#include <cuda.h>
#include <cudaTypedefs.h>

// cuda.h renames many of these to their current versions, here as everywhere.
// clang-format off
#define TOKIR_FOR_EACH_DRIVER_FUNCTION(X)                                      \
  X(cuCtxGetCurrent) X(cuCtxPopCurrent) X(cuCtxPushCurrent) X(cuDeviceGet)     \
  X(cuDeviceGetCount) X(cuDevicePrimaryCtxRelease) X(cuDevicePrimaryCtxRetain) \
  X(cuGetErrorName) X(cuGetErrorString) X(cuGraphRetainUserObject) X(cuInit)   \
  X(cuLaunchKernel) X(cuLaunchKernelEx) X(cuMemAlloc) X(cuMemFree)             \
  X(cuMemcpyDtoDAsync) X(cuMemcpyDtoHAsync) X(cuMemcpyHtoDAsync)               \
  X(cuModuleGetFunction) X(cuModuleLoadData) X(cuModuleLoadDataEx)             \
  X(cuModuleUnload) X(cuStreamCreate) X(cuStreamDestroy)                       \
  X(cuStreamSynchronize) X(cuThreadExchangeStreamCaptureMode)                  \
  X(cuUserObjectCreate) X(cuUserObjectRelease) X(cuDeviceGetAttribute)         \
  X(cuLaunchHostFunc) X(cuMemsetD8Async)
// clang-format on

namespace tokir::runtime {

class CudaDriver {
public:
  /// Loads and initialises the library.
  explicit CudaDriver(bool simulated);

  bool isSimulator() const { return takeKernelCounts != nullptr; }

  /// Throws unless `result` is success. `doing` completes "failed to".
  void check(CUresult result, const char *doing,
             const char *details = "") const;

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define TOKIR_DECLARE(function) decltype(&::function) function = nullptr;
  TOKIR_FOR_EACH_DRIVER_FUNCTION(TOKIR_DECLARE)
#undef TOKIR_DECLARE
  /// Not the current version, which drivers before CUDA 12.3 lack.
  PFN_cuStreamGetCaptureInfo_v11030 getCaptureInfo = nullptr;
  decltype(&tokirSimTakeKernelCounts) takeKernelCounts = nullptr;

private:
  template <typename Pointer>
  void bind(Pointer &function, const char *symbol);
  /// "12.4".
  std::string getVersion() const;

  SharedLibrary library;
  decltype(&tokirSimGetLastFault) getLastFault = nullptr;
};

} // namespace tokir::runtime

#endif // TOKIR_LIB_RUNTIME_CUDADRIVER_H
