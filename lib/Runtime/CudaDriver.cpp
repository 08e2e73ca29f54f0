//===- CudaDriver.cpp - The CUDA driver's functions -----------------------===//
//
// Binds the functions, and turns their results into errors that say what to
// mend.
//
//===----------------------------------------------------------------------===//

#include "CudaDriver.h"

#include <dlfcn.h>

using namespace tokir::runtime;

template <typename Pointer>
void CudaDriver::bind(Pointer &function, const char *symbol) {
  function = library.lookUp<Pointer>(symbol);
  if (!function)
    throw Error(TokirErrorUnavailable, "the CUDA driver, version ",
                getVersion(), ", is too old: it lacks ", symbol);
}

CudaDriver::CudaDriver(bool simulated)
    : library(simulated ? getPathBesideRuntime("libTokirSimulator.so")
                        : "libcuda.so.1",
              RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE) {
  if (!library)
    throw Error(TokirErrorUnavailable,
                simulated ? "the simulator is not installed: "
                          : "no CUDA driver is installed: ",
                library.getFailure());
#define TOKIR_QUOTE(symbol) #symbol
#define TOKIR_BIND(function) bind(function, TOKIR_QUOTE(function));
  TOKIR_FOR_EACH_DRIVER_FUNCTION(TOKIR_BIND)
#undef TOKIR_BIND
#undef TOKIR_QUOTE
  bind(getCaptureInfo, "cuStreamGetCaptureInfo_v2");
  if (simulated) {
    bind(takeKernelCounts, "tokirSimTakeKernelCounts");
    bind(getLastFault, "tokirSimGetLastFault");
  }
  check(cuInit(0), "initialise");
}

std::string CudaDriver::getVersion() const {
  int version = 0;
  if (auto get =
          library.lookUp<decltype(&cuDriverGetVersion)>("cuDriverGetVersion"))
    get(&version);
  return concat(version / 1000, ".", version % 1000 / 10);
}

void CudaDriver::check(CUresult result, const char *doing,
                       const char *details) const {
  if (result == CUDA_SUCCESS)
    return;
  std::string fault = getLastFault ? getLastFault() : "";
  const char *name = nullptr, *meaning = nullptr;
  cuGetErrorName(result, &name);
  cuGetErrorString(result, &meaning);
  std::string text = concat(isSimulator() ? "the simulator" : "CUDA",
                            " failed to ", doing, ": ");
  if (fault.empty())
    text += concat(meaning ? meaning : "unknown error", " (",
                   name ? name : concat(+result), ")", *details ? "\n" : "",
                   details);
  else
    text += fault;

  switch (result) {
  case CUDA_ERROR_NO_DEVICE:
    throw Error(TokirErrorUnavailable, "there is no CUDA device: ", text);
  case CUDA_ERROR_STUB_LIBRARY:
    throw Error(TokirErrorUnavailable,
                "no CUDA driver is installed, only the toolkit's stub: ", text);
  case CUDA_ERROR_SYSTEM_DRIVER_MISMATCH:
    throw Error(TokirErrorUnavailable,
                "the CUDA driver does not match the kernel's module: ", text);
  case CUDA_ERROR_UNSUPPORTED_PTX_VERSION:
    throw Error(TokirErrorUnavailable, "the CUDA driver, version ",
                getVersion(), ", is too old for this program: ", text);
  case CUDA_ERROR_OUT_OF_MEMORY:
    throw Error(TokirErrorOutOfMemory, "out of device memory: ", text);
  default:
    throw Error(TokirErrorDevice, text);
  }
}
