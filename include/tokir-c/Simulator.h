//===- Simulator.h - A stand-in for the CUDA driver ---------------*- C -*-===//
//
// libTokirSimulator.so is loaded in place of libcuda.so.1, and interprets PTX
// on the CPU. It exports the functions below, and these of the driver's, under
// the names that cuda.h maps them to (cuMemAlloc_v2 and so on):
//
//   cuInit cuDriverGetVersion cuGetErrorName cuGetErrorString
//   cuDeviceGet cuDeviceGetCount cuDeviceGetAttribute (of the chip only)
//   cuDevicePrimaryCtxRetain cuDevicePrimaryCtxRelease
//   cuCtxPushCurrent cuCtxPopCurrent cuCtxSetCurrent cuCtxGetCurrent
//   cuCtxSynchronize
//   cuStreamCreate cuStreamDestroy cuStreamSynchronize cuStreamQuery
//   cuStreamBeginCapture cuStreamEndCapture cuStreamGetCaptureInfo_v2
//   cuThreadExchangeStreamCaptureMode
//   cuGraphInstantiateWithFlags cuGraphLaunch cuGraphDestroy cuGraphExecDestroy
//   cuUserObjectCreate cuUserObjectRelease cuGraphRetainUserObject
//   cuModuleLoadData cuModuleLoadDataEx cuModuleUnload cuModuleGetFunction
//   cuFuncSetAttribute cuLaunchKernel cuLaunchKernelEx cuLaunchHostFunc
//   cuMemAlloc cuMemFree cuMemAllocHost cuMemFreeHost
//   cuMemcpyHtoD cuMemcpyDtoH cuMemcpyDtoD cuMemcpy2D, and their Async forms
//   cuMemsetD8 cuMemsetD16 cuMemsetD32, and their Async forms
//
// There is one device, with the limits of an sm_90, which runs PTX for any chip
// and refuses a cubin with CUDA_ERROR_NO_BINARY_FOR_GPU. Work runs at once on
// the calling thread, so a kernel's fault is the result of its cuLaunchKernel,
// and leaves the context usable. Any number of threads may call at once.
//
//===----------------------------------------------------------------------===//

#ifndef TOKIR_C_SIMULATOR_H
#define TOKIR_C_SIMULATOR_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TOKIR_SIM_EXPORT __attribute__((visibility("default")))

/// What one launch did. A memset is a kernel named "memset", and a copy within
/// the device one named "memcpy"; they execute no instructions.
typedef struct {
  const char *name;
  /// Global memory traffic: 32 for each sector that each warp's access touches.
  int64_t readBytes;
  int64_t writtenBytes;
  /// PTX instructions, each counted once for all the lanes that run it
  /// together.
  int64_t warpInstructions;
  int64_t blocks;
  /// The most instructions that any one warp ran.
  int64_t longestWarpInstructions;
  /// As `readBytes`, but each sector counts once.
  int64_t distinctReadBytes;
  /// The most barriers that any one block passed.
  int64_t barriers;
} TokirSimKernelCounts;

/// Calls `visit` on each kernel that this thread has run since it last took
/// them, oldest first, and forgets them. `counts` lasts until `visit` returns.
/// `visit` may be null.
TOKIR_SIM_EXPORT void tokirSimTakeKernelCounts(
    void (*visit)(const TokirSimKernelCounts *counts, void *userData),
    void *userData);

/// The part of all launches' `readBytes` so far that fell in the allocation
/// that holds `address`, or -1 if none does. Copies are not included.
TOKIR_SIM_EXPORT int64_t tokirSimGetReadBytes(uint64_t address);

/// Says why this thread's last failed driver call failed; empty if none has.
/// The text lasts until the thread's next failure.
TOKIR_SIM_EXPORT const char *tokirSimGetLastFault(void);

#ifdef __cplusplus
}
#endif

#endif // TOKIR_C_SIMULATOR_H
