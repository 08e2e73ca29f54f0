//===- Modules.cpp - Loading and launching kernels ------------------------===//

#include "Driver/Driver.h"
#include "tokir-c/Simulator.h"

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <cstring>
#include <utility>

using namespace tokir::sim;

// cuda.h leaves these for the driver to define.
// NOLINTBEGIN(readability-identifier-naming)
struct CUfunc_st {
  const Module *module = nullptr;
  const Function *kernel = nullptr;
  size_t staticSharedBytes = 0;
  /// Static and dynamic together.
  std::atomic<size_t> sharedLimit = defaultSharedBytes;
};

struct CUmod_st {
  std::unique_ptr<Module> module;
  std::map<std::string_view, CUfunc_st> kernels;
};
// NOLINTEND(readability-identifier-naming)

static auto &getModules() {
  static auto *table =
      new HandleTable<CUmodule, CUmod_st>("module", CUDA_ERROR_INVALID_HANDLE);
  return *table;
}

static auto &getKernels() {
  static auto *table = new HandleTable<CUfunction, CUfunc_st>(
      "kernel", CUDA_ERROR_INVALID_HANDLE);
  return *table;
}

/// The size of the shared variables that a kernel or its callees name.
static size_t getStaticSharedBytes(const Module &module,
                                   const Function &kernel) {
  std::set<unsigned> variables;
  std::set<const Function *> seen;
  std::vector<const Function *> pending = {&kernel};
  while (!pending.empty()) {
    const Function *function = pending.back();
    pending.pop_back();
    variables.insert(function->sharedVariables.begin(),
                     function->sharedVariables.end());
    for (const Function *callee : function->callees)
      if (seen.insert(callee).second)
        pending.push_back(callee);
  }

  size_t bytes = 0;
  for (unsigned index : variables) {
    const SharedVariable &variable = module.sharedVariables[index];
    bytes = alignUp(bytes, variable.alignment) + variable.size;
  }
  if (bytes > defaultSharedBytes)
    fail(CUDA_ERROR_INVALID_PTX,
         "kernel '%s' has %zu bytes of static shared memory, but may have %zu",
         kernel.name.c_str(), bytes, defaultSharedBytes);
  return bytes;
}

CUresult cuModuleLoadData(CUmodule *handle, const void *image) {
  return guardInContext([&] {
    checkHostPointer(image);
    const auto *text = static_cast<const char *>(image);
    for (const char *magic : {"\177ELF", "\x50\xed\x55\xba"})
      if (std::strncmp(text, magic, 4) == 0)
        fail(CUDA_ERROR_NO_BINARY_FOR_GPU,
             "the simulator runs PTX, not a cubin or a fat binary");

    auto loaded = std::make_shared<CUmod_st>();
    loaded->module = parseModule(text);
    for (const auto &[name, function] : loaded->module->functions) {
      if (!function.isKernel)
        continue;
      CUfunc_st &entry = loaded->kernels[name];
      entry.module = loaded->module.get();
      entry.kernel = &function;
      entry.staticSharedBytes = getStaticSharedBytes(*entry.module, function);
    }

    setOutput(handle, loaded.get());
    getModules().add(*handle, loaded);
    // A running kernel keeps its whole module alive.
    for (auto &[name, entry] : loaded->kernels)
      getKernels().add(&entry, {loaded, &entry});
  });
}

CUresult cuModuleLoadDataEx(CUmodule *handle, const void *image,
                            unsigned numOptions, CUjit_option *options,
                            void **values) {
  CUresult result = cuModuleLoadData(handle, image);

  // Of the options, only the error log means anything here.
  char *log = nullptr;
  size_t logBytes = 0;
  for (unsigned i = 0; options && values && i < numOptions; ++i) {
    if (options[i] == CU_JIT_ERROR_LOG_BUFFER)
      log = static_cast<char *>(values[i]);
    else if (options[i] == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES)
      logBytes = static_cast<unsigned>(reinterpret_cast<uintptr_t>(values[i]));
  }
  if (log)
    std::snprintf(log, logBytes, "%s",
                  result == CUDA_SUCCESS ? "" : tokirSimGetLastFault());
  return result;
}

CUresult cuModuleUnload(CUmodule handle) {
  return guardInContext([&] {
    std::shared_ptr<CUmod_st> loaded = getModules().remove(handle);
    for (auto &[name, entry] : loaded->kernels)
      getKernels().remove(&entry);
  });
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule handle,
                             const char *name) {
  return guardInContext([&] {
    checkHostPointer(name);
    std::shared_ptr<CUmod_st> loaded = getModules().get(handle);
    auto found = loaded->kernels.find(name);
    if (found == loaded->kernels.end())
      fail(CUDA_ERROR_NOT_FOUND, "the module has no kernel '%s'", name);
    setOutput(function, &found->second);
  });
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute,
                            int value) {
  return guardInContext([&] {
    std::shared_ptr<CUfunc_st> entry = getKernels().get(function);
    if (attribute != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)
      fail(CUDA_ERROR_NOT_SUPPORTED, "kernel attribute %d is not simulated",
           attribute);
    if (value < 0 || entry->staticSharedBytes + value > maxSharedBytes)
      fail(CUDA_ERROR_INVALID_VALUE,
           "kernel '%s' cannot have %d bytes of dynamic shared memory",
           entry->kernel->name.c_str(), value);
    entry->sharedLimit = entry->staticSharedBytes + value;
  });
}

//===----------------------------------------------------------------------===//
// Launching
//===----------------------------------------------------------------------===//

static std::string toString(Dim3 dims) {
  return format("(%u, %u, %u)", dims[0], dims[1], dims[2]);
}

static void checkLimits(const CUfunc_st &entry, const LaunchShape &shape) {
  const Function &kernel = *entry.kernel;
  auto refuse = [&](const std::string &reason) {
    fail(CUDA_ERROR_INVALID_VALUE,
         "kernel '%s', grid %s, block %s: launch past the device's limits: %s",
         kernel.name.c_str(), toString(shape.grid).c_str(),
         toString(shape.block).c_str(), reason.c_str());
  };
  for (unsigned axis = 0; axis < 3; ++axis) {
    if (shape.grid[axis] == 0 || shape.grid[axis] > maxGridDims[axis])
      refuse("a grid is from (1, 1, 1) to " + toString(maxGridDims));
    if (shape.block[axis] == 0 || shape.block[axis] > maxBlockDims[axis])
      refuse("a block is from (1, 1, 1) to " + toString(maxBlockDims));
  }
  if (shape.getBlockThreads() > kernel.maxThreads)
    refuse(format("a block may have %" PRIu64 " threads", kernel.maxThreads));
  if (kernel.requiredBlock && *kernel.requiredBlock != shape.block)
    refuse("the kernel requires a block of " + toString(*kernel.requiredBlock));
  size_t sharedBytes = entry.staticSharedBytes + shape.dynamicSharedBytes;
  if (sharedBytes > entry.sharedLimit)
    refuse(format("a block may have %zu bytes of shared memory, not %zu",
                  entry.sharedLimit.load(), sharedBytes));
}

static std::vector<uint8_t> packParameters(const Function &kernel,
                                           void **values) {
  std::vector<uint8_t> bytes(kernel.parameterBytes);
  for (Slot slot : kernel.parameters) {
    checkHostPointer(static_cast<const void *>(values));
    checkHostPointer(*values);
    std::copy_n(static_cast<const uint8_t *>(*values++), slot.size,
                bytes.data() + slot.offset);
  }
  return bytes;
}

/// `startsEarly` lets the kernel overlap the one that this thread ran before.
static void launchKernel(CUfunction function, const LaunchShape &shape,
                         CUstream stream, void **parameters, void **extra,
                         bool startsEarly) {
  if (extra)
    fail(CUDA_ERROR_NOT_SUPPORTED, "packed parameters are not simulated");
  std::shared_ptr<CUfunc_st> entry = getKernels().get(function);
  checkLimits(*entry, shape);
  enqueue(stream, [function, shape, startsEarly,
                   packed = packParameters(*entry->kernel, parameters)] {
    static thread_local Footprint lastWritten;
    // A graph may outlive the module.
    std::shared_ptr<CUfunc_st> entry = getKernels().get(function);
    Launch launch(*entry->module, *entry->kernel, shape, packed);
    if (startsEarly || entry->kernel->waitsForPreviousKernel)
      launch.unfinished = std::exchange(lastWritten, {});
    launch.run();
    lastWritten = std::move(launch.written);
    recordKernel(entry->kernel->name, launch.counts);
  });
}

CUresult cuLaunchKernel(CUfunction function, unsigned gridX, unsigned gridY,
                        unsigned gridZ, unsigned blockX, unsigned blockY,
                        unsigned blockZ, unsigned sharedBytes, CUstream stream,
                        void **parameters, void **extra) {
  return guardOnStream(stream, [&] {
    launchKernel(function,
                 {{gridX, gridY, gridZ}, {blockX, blockY, blockZ}, sharedBytes},
                 stream, parameters, extra, /*startsEarly=*/false);
  });
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function,
                          void **parameters, void **extra) {
  if (CUresult result = guard([&] { checkHostPointer(config); }))
    return result;
  return guardOnStream(config->hStream, [&] {
    bool startsEarly = false;
    for (unsigned i = 0; i < config->numAttrs; ++i) {
      checkHostPointer(config->attrs);
      const CUlaunchAttribute &attribute = config->attrs[i];
      if (attribute.id != CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION)
        fail(CUDA_ERROR_NOT_SUPPORTED, "launch attribute %d is not simulated",
             attribute.id);
      startsEarly = attribute.value.programmaticStreamSerializationAllowed;
    }
    launchKernel(function,
                 {{config->gridDimX, config->gridDimY, config->gridDimZ},
                  {config->blockDimX, config->blockDimY, config->blockDimZ},
                  config->sharedMemBytes},
                 config->hStream, parameters, extra, startsEarly);
  });
}
