//===- CudaDevice.h - A GPU, or the simulator -------------------*- C++ -*-===//
//
// Works in the device's primary context, which CUDA's runtime and so PyTorch
// use too, and leaves each thread's current context as it found it.
//
//===----------------------------------------------------------------------===//

#ifndef TOKIR_LIB_RUNTIME_CUDADEVICE_H
#define TOKIR_LIB_RUNTIME_CUDADEVICE_H

#include "CudaDriver.h"
#include "Device.h"

namespace tokir::runtime {

class CudaDevice : public Device {
public:
  CudaDevice(int64_t index, bool simulated);
  ~CudaDevice() override;

  /// Makes the device's context current while it lives. If that fails, so do
  /// the calls that need it.
  class Context {
  public:
    explicit Context(const CudaDevice &device);
    Context(const Context &) = delete;
    ~Context();
    CUresult getStatus() const { return status; }

  private:
    const CudaDriver &driver;
    bool isPushed = false;
    CUresult status = CUDA_SUCCESS;
  };

  /// Calls one of the driver's functions in this device's context.
  template <typename Function, typename... Arguments>
  CUresult call(Function function, Arguments... arguments) const noexcept {
    Context context(*this);
    return context.getStatus() ? context.getStatus() : function(arguments...);
  }

  /// The same, for a function that a capture on any thread would forbid, in
  /// case its effect was meant to be replayed.
  template <typename Function, typename... Arguments>
  CUresult callBesideCapture(Function function,
                             Arguments... arguments) const noexcept {
    return call([&] {
      CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
      driver.cuThreadExchangeStreamCaptureMode(&mode);
      CUresult result = function(arguments...);
      driver.cuThreadExchangeStreamCaptureMode(&mode);
      return result;
    });
  }

  /// The graph that `stream` is being captured into, or null.
  CUgraph getCapturedGraph(Stream stream) const;
  /// Throws, and so leaves a capture usable, where the driver would spoil it.
  void checkCanWaitFor(Stream stream) const;

  int runInContext(const std::function<int()> &code) override {
    Context current(*this);
    driver.check(current.getStatus(), "make the device's context current");
    return code();
  }

  DLDevice getDLDevice() const override { return {kDLCUDA, index}; }
  const char *getChip() const override { return chip.c_str(); }
  Buffer allocate(int64_t bytes, Stream stream) override;
  void releasePool() override;
  void keepUntilDone(const Buffer &buffer, Stream stream) override;
  void clear(char *data, int64_t bytes, Stream stream) override;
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
  void freeBlock(char *block, int64_t bytes) noexcept override;
  void copyRows(const RowCopy &rows, Stream stream) override;
  bool checksAccesses() const override { return driver.isSimulator(); }

  void keepWithGraph(CUgraph graph, const Buffer &buffer) const;

  int index;
  std::string chip;
  CUdevice handle = 0;
  CUcontext context = nullptr;
  /// Streams are kept, because the pool files its blocks under them.
  std::mutex streamMutex;
  std::vector<std::shared_ptr<void>> streams;
  /// Loaded by the first strided copy.
  std::mutex copyMutex;
  std::unique_ptr<Kernels> copyKernels;
};

} // namespace tokir::runtime

#endif // TOKIR_LIB_RUNTIME_CUDADEVICE_H
