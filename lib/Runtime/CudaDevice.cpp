//===- CudaDevice.cpp - A GPU, or the simulator ---------------------------===//
//
// A call may be captured in a CUDA graph at any time, even the first. Memory
// that it takes then does not come from the pool, and belongs to the graph.
//
//===----------------------------------------------------------------------===//

#include "CudaDevice.h"

#include "CopyKernel.h"

#include <algorithm>
#include <atomic>
#include <list>

using namespace tokir::runtime;

static CUdeviceptr toAddress(const void *data) {
  return reinterpret_cast<CUdeviceptr>(data);
}

static CUstream toStream(Stream stream) {
  return static_cast<CUstream>(stream);
}

namespace {
/// Memory whose graphs are gone, or whose work has run. The driver says so on a
/// thread that must not call it, so the memory waits here to be freed.
class Orphans {
public:
  /// Never destroyed: the driver's thread may outlive `main`.
  static Orphans &get() {
    static auto *orphans = new Orphans;
    return *orphans;
  }

  /// Takes over a list of one, which spares an allocation that could fail.
  static void adopt(void *list) {
    std::unique_ptr<std::list<Buffer>> owned(
        static_cast<std::list<Buffer> *>(list));
    std::lock_guard lock(get().mutex);
    get().buffers.splice(get().buffers.end(), *owned);
  }

  void free() {
    std::list<Buffer> freed;
    std::lock_guard lock(mutex);
    freed.swap(buffers);
  }

private:
  std::mutex mutex;
  std::list<Buffer> buffers;
};

class CudaKernels : public Kernels {
public:
  CudaKernels(std::shared_ptr<CudaDevice> device, const TokirProgramInfo &info);
  void launch(int64_t kernel, const int64_t *dims, void **parameters,
              Stream stream, bool startsEarly) override;

private:
  CUmodule loadModule() const;

  std::shared_ptr<CudaDevice> device;
  const CudaDriver &driver;
  const TokirProgramInfo &info;
  std::shared_ptr<CUmod_st> module;
  std::vector<CUfunction> functions;
};
} // namespace

CudaDevice::CudaDevice(int64_t wanted, bool simulated)
    : driver(simulated), index(static_cast<int>(wanted)) {
  int count = 0;
  driver.check(driver.cuDeviceGetCount(&count), "count the devices");
  if (wanted >= count)
    throw Error(TokirErrorUnavailable, "there is no CUDA device ", wanted,
                ": the driver sees ", count);
  driver.check(driver.cuDeviceGet(&handle, index), "find the device");
  auto getAttribute = [&](CUdevice_attribute attribute) {
    int value = 0;
    driver.check(driver.cuDeviceGetAttribute(&value, attribute, handle),
                 "describe the device");
    return value;
  };
  chip =
      concat("sm_", getAttribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
             getAttribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
  driver.check(driver.cuDevicePrimaryCtxRetain(&context, handle),
               "open the device");
}

CudaDevice::~CudaDevice() {
  Device::releasePool();
  copyKernels.reset();
  streams.clear();
  driver.cuDevicePrimaryCtxRelease(handle);
}

CudaDevice::Context::Context(const CudaDevice &device) : driver(device.driver) {
  CUcontext current = nullptr;
  driver.cuCtxGetCurrent(&current);
  if (current == device.context)
    return;
  status = driver.cuCtxPushCurrent(device.context);
  isPushed = status == CUDA_SUCCESS;
}

CudaDevice::Context::~Context() {
  CUcontext popped = nullptr;
  if (isPushed)
    driver.cuCtxPopCurrent(&popped);
}

//===----------------------------------------------------------------------===//
// Capture
//===----------------------------------------------------------------------===//

CUgraph CudaDevice::getCapturedGraph(Stream stream) const {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  CUgraph graph = nullptr;
  driver.check(call(driver.getCaptureInfo, toStream(stream), &status, nullptr,
                    &graph, nullptr, nullptr),
               "use the stream");
  return status == CU_STREAM_CAPTURE_STATUS_ACTIVE ? graph : nullptr;
}

void CudaDevice::keepWithGraph(CUgraph graph, const Buffer &buffer) const {
  auto *kept = new std::list<Buffer>{buffer};
  CUuserObject object = nullptr;
  CUresult result = call(driver.cuUserObjectCreate, &object, kept,
                         &Orphans::adopt, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
  if (result == CUDA_SUCCESS) {
    result = call(driver.cuGraphRetainUserObject, graph, object, 1, 0);
    call(driver.cuUserObjectRelease, object, 1);
  } else {
    delete kept;
  }
  driver.check(result, "give memory to the graph");
}

void CudaDevice::checkCanWaitFor(Stream stream) const {
  if (getCapturedGraph(stream))
    throw Error(TokirErrorInvalidValue,
                "cannot wait for a stream that is being captured, as a check, "
                "a size that depends on the data or a collective through the "
                "host would");
}

//===----------------------------------------------------------------------===//
// Memory
//===----------------------------------------------------------------------===//

/// What the pool files a stream's blocks under. `CU_STREAM_PER_THREAD` is
/// another stream on each thread, so it gets a number that no handle has.
static Stream getPoolKey(Stream stream) {
  static std::atomic<uintptr_t> nextKey = UINTPTR_MAX;
  static thread_local uintptr_t threadKey = nextKey--;
  return stream == CU_STREAM_PER_THREAD ? reinterpret_cast<Stream>(threadKey)
                                        : stream;
}

Buffer CudaDevice::allocate(int64_t bytes, Stream stream) {
  CUgraph graph = getCapturedGraph(stream);
  if (!graph)
    return Device::allocate(bytes, getPoolKey(stream));
  Buffer buffer = allocateUnpooled(bytes);
  keepWithGraph(graph, buffer);
  return buffer;
}

void CudaDevice::releasePool() {
  Orphans::get().free();
  Device::releasePool();
}

void CudaDevice::keepUntilDone(const Buffer &buffer, Stream stream) {
  Orphans::get().free();
  if (CUgraph graph = getCapturedGraph(stream))
    return keepWithGraph(graph, buffer);
  auto *kept = new std::list<Buffer>{buffer};
  CUresult result =
      call(driver.cuLaunchHostFunc, toStream(stream), &Orphans::adopt, kept);
  if (result != CUDA_SUCCESS)
    delete kept;
  driver.check(result, "watch the stream");
}

void CudaDevice::freeBlock(char *block, int64_t bytes) noexcept {
  callBesideCapture(driver.cuMemFree, toAddress(block));
}

char *CudaDevice::allocateBlock(int64_t bytes) {
  Orphans::get().free();
  CUdeviceptr address = 0;
  CUresult result = callBesideCapture(driver.cuMemAlloc, &address, bytes);
  if (result == CUDA_ERROR_OUT_OF_MEMORY)
    return nullptr;
  driver.check(result, "allocate memory");
  return reinterpret_cast<char *>(address);
}

void CudaDevice::clear(char *data, int64_t bytes, Stream stream) {
  if (bytes != 0)
    driver.check(call(driver.cuMemsetD8Async, toAddress(data), 0, bytes,
                      toStream(stream)),
                 "clear memory");
}

void CudaDevice::upload(void *device, const void *host, int64_t bytes,
                        Stream stream) {
  checkCanWaitFor(stream);
  if (bytes != 0)
    driver.check(callBesideCapture(driver.cuMemcpyHtoDAsync, toAddress(device),
                                   host, bytes, toStream(stream)),
                 "copy to the device");
}

void CudaDevice::download(void *host, const void *device, int64_t bytes,
                          Stream stream) {
  checkCanWaitFor(stream);
  if (bytes != 0)
    driver.check(callBesideCapture(driver.cuMemcpyDtoHAsync, host,
                                   toAddress(device), bytes, toStream(stream)),
                 "copy from the device");
  synchronize(stream);
}

void CudaDevice::synchronize(Stream stream) {
  checkCanWaitFor(stream);
  driver.check(callBesideCapture(driver.cuStreamSynchronize, toStream(stream)),
               "finish the queued work");
  Orphans::get().free();
}

void CudaDevice::copyRows(const RowCopy &rows, Stream stream) {
  if (rows.dims.empty())
    return driver.check(call(driver.cuMemcpyDtoDAsync, toAddress(rows.to),
                             toAddress(rows.from), rows.width,
                             toStream(stream)),
                        "copy within the device");
  std::unique_lock lock(copyMutex);
  // The device owns these kernels, so they must not own the device.
  if (!copyKernels)
    copyKernels = std::make_unique<CudaKernels>(
        std::shared_ptr<CudaDevice>(std::shared_ptr<void>(), this),
        getCopyProgram());
  lock.unlock();
  launchCopy(*copyKernels, rows, stream);
}

//===----------------------------------------------------------------------===//
// Streams and kernels
//===----------------------------------------------------------------------===//

std::shared_ptr<void> CudaDevice::borrowStream() {
  std::lock_guard lock(streamMutex);
  for (const std::shared_ptr<void> &stream : streams)
    if (stream.use_count() == 1)
      return stream;
  CUstream stream = nullptr;
  driver.check(call(driver.cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING),
               "create a stream");
  return streams.emplace_back(stream, [this](CUstream stream) {
    call(driver.cuStreamDestroy, stream);
  });
}

void CudaDevice::takeKernelCounts(Stats *stats) {
  if (!driver.isSimulator())
    return;
  auto record = [](const TokirSimKernelCounts *counts, void *userData) {
    Stats &stats = *static_cast<Stats *>(userData);
    const std::string &name = stats.kernelNames.emplace_front(counts->name);
    stats.kernels.push_back({name.c_str(), counts->readBytes,
                             counts->writtenBytes, counts->warpInstructions,
                             counts->blocks, counts->longestWarpInstructions,
                             counts->distinctReadBytes, counts->barriers});
  };
  driver.takeKernelCounts(stats ? +record : nullptr, stats);
}

std::unique_ptr<Kernels> CudaDevice::loadKernels(const TokirProgramInfo &info) {
  if (info.numKernels == 0)
    return nullptr;
  return std::make_unique<CudaKernels>(
      std::static_pointer_cast<CudaDevice>(shared_from_this()), info);
}

CUmodule CudaKernels::loadModule() const {
  CUmodule loaded = nullptr;
  if (info.cubin) {
    // The cubin suits one family of chips, and not every older driver.
    CUresult result =
        device->callBesideCapture(driver.cuModuleLoadData, &loaded, info.cubin);
    if (result == CUDA_SUCCESS)
      return loaded;
  }
  char log[4096] = "";
  CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER,
                            CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  void *values[] = {log, reinterpret_cast<void *>(sizeof(log) - 1)};
  CUresult result =
      device->callBesideCapture(driver.cuModuleLoadDataEx, &loaded, info.ptx,
                                std::size(options), options, values);
  driver.check(result, concat("load kernels built for ", info.chip).c_str(),
               log);
  return loaded;
}

CudaKernels::CudaKernels(std::shared_ptr<CudaDevice> owner,
                         const TokirProgramInfo &info)
    : device(std::move(owner)), driver(device->driver), info(info),
      module(loadModule(),
             [this](CUmodule loaded) {
               device->callBesideCapture(driver.cuModuleUnload, loaded);
             }),
      functions(info.numKernels) {
  for (int64_t i = 0; i < info.numKernels; ++i)
    driver.check(device->call(driver.cuModuleGetFunction, &functions[i],
                              module.get(), info.kernels[i]),
                 concat("find the kernel ", info.kernels[i]).c_str());
}

void CudaKernels::launch(int64_t kernel, const int64_t *dims, void **parameters,
                         Stream stream, bool startsEarly) {
  // The driver refuses the largest size, but would take one that had wrapped.
  auto dim = [&](int i) {
    return static_cast<unsigned>(std::min<int64_t>(dims[i], UINT32_MAX));
  };
  auto launchEarly = [&] {
    CUlaunchAttribute early = {};
    early.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
    early.value.programmaticStreamSerializationAllowed = 1;
    CUlaunchConfig config = {dim(0),
                             dim(1),
                             dim(2),
                             dim(3),
                             dim(4),
                             dim(5),
                             /*sharedMemBytes=*/0,
                             toStream(stream),
                             &early,
                             /*numAttrs=*/1};
    return device->call(driver.cuLaunchKernelEx, &config, functions.at(kernel),
                        parameters, /*extra=*/nullptr);
  };
  if (CUresult result =
          startsEarly
              ? launchEarly()
              : device->call(driver.cuLaunchKernel, functions.at(kernel),
                             dim(0), dim(1), dim(2), dim(3), dim(4), dim(5),
                             /*sharedMemBytes=*/0, toStream(stream), parameters,
                             /*extra=*/nullptr))
    driver.check(result, concat("run ", info.kernels[kernel]).c_str());
}

std::shared_ptr<Device> tokir::runtime::openCudaDevice(int64_t index,
                                                       bool simulated) {
  return std::make_shared<CudaDevice>(index, simulated);
}
