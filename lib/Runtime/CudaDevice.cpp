//===- CudaDevice.cpp - A GPU, or the simulator ---------------------------===//
//
// Works in the device's primary context, which CUDA's runtime and so PyTorch
// use too, and leaves each thread's current context as it found it.
//
//===----------------------------------------------------------------------===//

#include "CudaDriver.h"
#include "Device.h"

#include <algorithm>
#include <limits>

using namespace tokir::runtime;

static CUdeviceptr toAddress(const void *data) {
  return reinterpret_cast<CUdeviceptr>(data);
}

static CUstream toStream(Stream stream) {
  return static_cast<CUstream>(stream);
}

namespace {
class CudaDevice : public Device {
public:
  CudaDevice(int64_t index, bool simulated);
  ~CudaDevice() override;

  /// Calls one of the driver's functions in this device's context.
  template <typename Function, typename... Arguments>
  CUresult call(Function function, Arguments... arguments) const noexcept {
    if (CUresult result = driver.cuCtxPushCurrent(context))
      return result;
    CUresult result = function(arguments...);
    CUcontext popped = nullptr;
    driver.cuCtxPopCurrent(&popped);
    return result;
  }

  DLDevice getDLDevice() const override { return {kDLCUDA, index}; }
  void upload(void *device, const void *host, int64_t bytes,
              Stream stream) override;
  void download(void *host, const void *device, int64_t bytes,
                Stream stream) override;
  void synchronize(Stream stream) override;
  std::shared_ptr<void> borrowStream() override;
  std::unique_ptr<Kernels> loadKernels(const TokirProgramInfo &info) override;
  void takeKernelCounts(Stats *stats) override;

  const CudaDriver driver;

private:
  char *allocateBlock(int64_t bytes) override;
  void freeBlock(char *block) noexcept override {
    call(driver.cuMemFree, toAddress(block));
  }
  void copyRows(const RowCopy &rows, Stream stream) override;
  bool checksAccesses() const override { return driver.isSimulator(); }

  int index;
  CUdevice handle = 0;
  CUcontext context = nullptr;
  /// Streams are kept, because the pool files its blocks under them.
  std::mutex streamMutex;
  std::vector<std::shared_ptr<void>> streams;
};

class CudaKernels : public Kernels {
public:
  CudaKernels(std::shared_ptr<CudaDevice> device, const TokirProgramInfo &info);
  void launch(int64_t kernel, const int64_t *dims, void **parameters,
              Stream stream) override;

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
  driver.check(driver.cuDevicePrimaryCtxRetain(&context, handle),
               "open the device");
}

CudaDevice::~CudaDevice() {
  releasePool();
  streams.clear();
  driver.cuDevicePrimaryCtxRelease(handle);
}

char *CudaDevice::allocateBlock(int64_t bytes) {
  CUdeviceptr address = 0;
  CUresult result = call(driver.cuMemAlloc, &address, bytes);
  if (result == CUDA_ERROR_OUT_OF_MEMORY)
    return nullptr;
  driver.check(result, "allocate memory");
  return reinterpret_cast<char *>(address);
}

void CudaDevice::upload(void *device, const void *host, int64_t bytes,
                        Stream stream) {
  if (bytes != 0)
    driver.check(call(driver.cuMemcpyHtoDAsync, toAddress(device), host, bytes,
                      toStream(stream)),
                 "copy to the device");
}

void CudaDevice::download(void *host, const void *device, int64_t bytes,
                          Stream stream) {
  if (bytes != 0)
    driver.check(call(driver.cuMemcpyDtoHAsync, host, toAddress(device), bytes,
                      toStream(stream)),
                 "copy from the device");
  synchronize(stream);
}

void CudaDevice::synchronize(Stream stream) {
  driver.check(call(driver.cuStreamSynchronize, toStream(stream)),
               "finish the queued work");
}

void CudaDevice::copyRows(const RowCopy &rows, Stream stream) {
  // The driver takes no pitch that is huge, or that makes rows overlap.
  auto isPitch = [&](int64_t pitch) {
    return pitch >= rows.width && pitch <= std::numeric_limits<int>::max();
  };
  if (rows.height > 1 && isPitch(rows.toPitch) && isPitch(rows.fromPitch)) {
    CUDA_MEMCPY2D copy = {};
    copy.srcMemoryType = copy.dstMemoryType = CU_MEMORYTYPE_DEVICE;
    copy.srcDevice = toAddress(rows.from);
    copy.srcPitch = rows.fromPitch;
    copy.dstDevice = toAddress(rows.to);
    copy.dstPitch = rows.toPitch;
    copy.WidthInBytes = rows.width;
    copy.Height = rows.height;
    // It may also refuse a pitch that it did not choose itself.
    CUresult result = call(driver.cuMemcpy2DAsync, &copy, toStream(stream));
    if (result != CUDA_ERROR_INVALID_VALUE)
      return driver.check(result, "copy within the device");
  }
  for (int64_t row = 0; row < rows.height; ++row)
    driver.check(call(driver.cuMemcpyDtoDAsync,
                      toAddress(rows.to + row * rows.toPitch),
                      toAddress(rows.from + row * rows.fromPitch), rows.width,
                      toStream(stream)),
                 "copy within the device");
}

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
                             counts->writtenBytes, counts->warpInstructions});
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
        device->call(driver.cuModuleLoadData, &loaded, info.cubin);
    if (result == CUDA_SUCCESS)
      return loaded;
  }
  char log[4096] = "";
  CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER,
                            CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  void *values[] = {log, reinterpret_cast<void *>(sizeof(log) - 1)};
  CUresult result = device->call(driver.cuModuleLoadDataEx, &loaded, info.ptx,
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
               device->call(driver.cuModuleUnload, loaded);
             }),
      functions(info.numKernels) {
  for (int64_t i = 0; i < info.numKernels; ++i)
    driver.check(device->call(driver.cuModuleGetFunction, &functions[i],
                              module.get(), info.kernels[i]),
                 concat("find the kernel ", info.kernels[i]).c_str());
}

void CudaKernels::launch(int64_t kernel, const int64_t *dims, void **parameters,
                         Stream stream) {
  // The driver refuses the largest size, but would take one that had wrapped.
  auto dim = [&](int i) {
    return static_cast<unsigned>(std::min<int64_t>(dims[i], UINT32_MAX));
  };
  if (CUresult result =
          device->call(driver.cuLaunchKernel, functions.at(kernel), dim(0),
                       dim(1), dim(2), dim(3), dim(4), dim(5),
                       /*sharedMemBytes=*/0, toStream(stream), parameters,
                       /*extra=*/nullptr))
    driver.check(result, concat("run ", info.kernels[kernel]).c_str());
}

std::shared_ptr<Device> tokir::runtime::openCudaDevice(int64_t index,
                                                       bool simulated) {
  return std::make_shared<CudaDevice>(index, simulated);
}
