//===- Runtime.cpp - The C interface --------------------------------------===//
//
// Unwraps the handles, and turns exceptions into errors.
//
//===----------------------------------------------------------------------===//

#include "tokir-c/Runtime.h"

#include "Call.h"
#include "RunGrid.h"

#include <algorithm>
#include <cstring>

using namespace tokir::runtime;

template <typename Object, typename Handle>
static Object &unwrap(Handle handle) {
  return *static_cast<Object *>(handle.ptr);
}

static void checkIsNotNull(const void *pointer, const char *what) {
  if (!pointer)
    throw Error(TokirErrorInvalidValue, "the ", what, " is null");
}

template <typename Object, typename Handle>
static Object &unwrapOrThrow(Handle handle, const char *what) {
  checkIsNotNull(handle.ptr, what);
  return unwrap<Object>(handle);
}

template <typename Object, typename Handle>
static void destroy(Handle handle) {
  delete static_cast<Object *>(handle.ptr);
}

static TokirError wrap(const MaybeError &error) {
  if (!error)
    return {nullptr};
  const Error *copy = new (std::nothrow) Error(*error);
  return {const_cast<Error *>(copy ? copy : &outOfHostMemory)};
}

template <typename Body>
static TokirError guard(Body &&body) {
  return wrap(attempt(body));
}

/// Sets `handle` to what `make` returns, or to null if it throws.
template <typename Handle, typename Make>
static TokirError create(Handle *handle, Make &&make) {
  handle->ptr = nullptr;
  return guard([&] { handle->ptr = make(); });
}

/// Reads a structure of an older or a newer caller. A newer one's extra fields
/// must be unused. An older one's padding is arbitrary, so a field that is
/// added must start at or after the structure's old `sizeof`.
template <typename Struct>
static Struct readGrowable(const Struct *given) {
  Struct known = {};
  if (!given)
    return known;
  if (given->structSize < sizeof(given->structSize))
    throw Error(TokirErrorInvalidValue, "`structSize` is not set");
  size_t commonSize = std::min(given->structSize, sizeof(Struct));
  auto *bytes = reinterpret_cast<const char *>(given);
  if (std::any_of(bytes + commonSize, bytes + given->structSize,
                  [](char byte) { return byte != 0; }))
    throw Error(TokirErrorInvalidValue,
                "an option is set that this runtime is too old to know");
  std::memcpy(&known, given, commonSize);
  return known;
}

//===----------------------------------------------------------------------===//
// Errors
//===----------------------------------------------------------------------===//

TokirError tokirErrorCreate(TokirErrorKind kind, const char *message) {
  return guard([&] { throw Error(kind, message ? message : ""); });
}

void tokirErrorDestroy(TokirError error) {
  if (error.ptr != &outOfHostMemory)
    destroy<Error>(error);
}

TokirErrorKind tokirErrorGetKind(TokirError error) {
  return unwrap<Error>(error).getKind();
}

const char *tokirErrorGetMessage(TokirError error) {
  return unwrap<Error>(error).what();
}

//===----------------------------------------------------------------------===//
// Programs
//===----------------------------------------------------------------------===//

TokirError tokirProgramLoad(const char *path, TokirProgram *program) {
  return create(program, [&] {
    checkIsNotNull(path, "path");
    return new Program(Program::load(path));
  });
}

TokirError tokirProgramCreate(const TokirProgramInfo *info,
                              TokirProgram *program) {
  return create(program, [&] { return new Program(info); });
}

void tokirProgramDestroy(TokirProgram program) { destroy<Program>(program); }

const TokirProgramInfo *tokirProgramGetInfo(TokirProgram program) {
  return &unwrap<Program>(program).getInfo();
}

TokirError tokirProgramFindEntry(TokirProgram program, const char *name,
                                 const TokirEntryInfo **entry) {
  *entry = nullptr;
  return guard([&] {
    *entry = &unwrapOrThrow<Program>(program, "program").findEntry(name);
  });
}

//===----------------------------------------------------------------------===//
// Devices
//===----------------------------------------------------------------------===//

using SharedDevice = std::shared_ptr<Device>;

static void checkNumThreads(int64_t count) {
  // Some OpenMP libraries end the process if they cannot start a thread.
  constexpr int64_t maxThreads = 4096;
  if (count < 0 || count > maxThreads)
    throw Error(TokirErrorInvalidValue, "the thread count must be from 0 to ",
                maxThreads, ", not ", count);
}

static SharedDevice openDevice(const std::string &name,
                               const TokirDeviceOptions &options) {
  if (options.index < 0)
    throw Error(TokirErrorInvalidValue, "a device's index cannot be negative");
  checkNumThreads(options.numThreads);
  if (name == "cpu")
    return openCpuDevice(options.numThreads, options.ownThreads);
  if (name != "cuda" && name != "sim")
    throw Error(TokirErrorInvalidValue, "there is no device '", name,
                "'; there are 'cpu', 'cuda' and 'sim'");
#ifdef TOKIR_HAS_CUDA
  return openCudaDevice(options.index, /*simulated=*/name == "sim");
#else
  throw Error(TokirErrorUnavailable, "the device '", name,
              "' needs a build of tokir with CUDA's headers");
#endif
}

TokirError tokirDeviceOpen(const char *name, const TokirDeviceOptions *options,
                           TokirDevice *device) {
  return create(device, [&] {
    checkIsNotNull(name, "device's name");
    return new SharedDevice(openDevice(name, readGrowable(options)));
  });
}

void tokirDeviceDestroy(TokirDevice device) {
  // Memory that a graph has let go of would keep the device open.
  if (device.ptr)
    tokirDeviceReleaseMemory(device);
  destroy<SharedDevice>(device);
}

DLDevice tokirDeviceGetDLDevice(TokirDevice device) {
  return unwrap<SharedDevice>(device)->getDLDevice();
}

const char *tokirDeviceGetChip(TokirDevice device) {
  return unwrap<SharedDevice>(device)->getChip();
}

TokirError tokirDeviceSetNumThreads(TokirDevice device, int64_t numThreads) {
  return guard([&] {
    checkNumThreads(numThreads);
    unwrapOrThrow<SharedDevice>(device, "device")->setNumThreads(numThreads);
  });
}

void tokirDeviceReleaseMemory(TokirDevice device) {
  unwrap<SharedDevice>(device)->releasePool();
  getHost().releasePool();
}

TokirError tokirDeviceSynchronize(TokirDevice device, void *stream) {
  return guard([&] {
    unwrapOrThrow<SharedDevice>(device, "device")->synchronize(stream);
  });
}

TokirError tokirDeviceReleaseAfter(TokirDevice device, void *stream,
                                   void (*release)(void *), void *userData) {
  return guard([&] {
    checkIsNotNull(reinterpret_cast<void *>(release), "function");
    Buffer kept(static_cast<char *>(userData), release);
    unwrapOrThrow<SharedDevice>(device, "device")->keepUntilDone(kept, stream);
  });
}

TokirError tokirDeviceUpload(TokirDevice handle, const DLTensor *tensor,
                             void *stream, DLManagedTensor **copy) {
  *copy = nullptr;
  return guard([&] {
    Device &device = *unwrapOrThrow<SharedDevice>(handle, "device");
    checkIsNotNull(tensor, "tensor");
    checkIsOn(*tensor, hostDLDevice);
    Tensor uploaded = device.uploadTensor(Tensor::view(*tensor), stream);
    device.synchronize(stream);
    *copy = exportTensor(std::move(uploaded), device.getDLDevice()).release();
  });
}

TokirError tokirDeviceDownload(TokirDevice handle, const DLTensor *tensor,
                               void *stream, DLManagedTensor **copy) {
  *copy = nullptr;
  return guard([&] {
    Device &device = *unwrapOrThrow<SharedDevice>(handle, "device");
    checkIsNotNull(tensor, "tensor");
    checkIsOn(*tensor, device.getDLDevice());
    *copy = exportTensor(device.downloadTensor(Tensor::view(*tensor), stream),
                         hostDLDevice)
                .release();
  });
}

//===----------------------------------------------------------------------===//
// Communicators
//===----------------------------------------------------------------------===//

TokirError tokirCommunicatorCreate(const TokirCommunicatorCallbacks *callbacks,
                                   TokirCommunicator *communicator) {
  return create(communicator, [&] {
    return createCallbackCommunicator(readGrowable(callbacks)).release();
  });
}

TokirError tokirCommunicatorCreateMPI(const void *mpiComm,
                                      TokirCommunicator *communicator) {
  return create(communicator,
                [&] { return createMpiCommunicator(mpiComm).release(); });
}

TokirError tokirCommunicatorCreateNCCL(TokirDevice device,
                                       TokirCommunicator bootstrap,
                                       TokirCommunicator *communicator) {
  return create(communicator, [&] {
    return createNcclCommunicator(
               unwrapOrThrow<SharedDevice>(device, "device"),
               unwrapOrThrow<Communicator>(bootstrap, "communicator"))
        .release();
  });
}

TokirError tokirCommunicatorWrapNCCL(TokirDevice device, void *ncclComm,
                                     TokirCommunicator *communicator) {
  return create(communicator, [&] {
    return wrapNcclCommunicator(unwrapOrThrow<SharedDevice>(device, "device"),
                                ncclComm)
        .release();
  });
}

void tokirCommunicatorDestroy(TokirCommunicator communicator) {
  destroy<Communicator>(communicator);
}

int64_t tokirCommunicatorGetRank(TokirCommunicator communicator) {
  return unwrap<Communicator>(communicator).getRank();
}

int64_t tokirCommunicatorGetNumRanks(TokirCommunicator communicator) {
  return unwrap<Communicator>(communicator).getNumRanks();
}

TokirError tokirCommunicatorCombineErrors(TokirCommunicator communicator,
                                          TokirError error) {
  if (!communicator.ptr)
    return error;
  return wrap(unwrap<Communicator>(communicator).finish(takeError(error)));
}

//===----------------------------------------------------------------------===//
// Statistics
//===----------------------------------------------------------------------===//

template <typename Item>
static const Item *getOrNull(const std::vector<Item> &items, int64_t position) {
  return static_cast<size_t>(position) < items.size() ? &items[position]
                                                      : nullptr;
}

TokirStats tokirStatsCreate() { return {new (std::nothrow) Stats()}; }

void tokirStatsDestroy(TokirStats stats) { destroy<Stats>(stats); }

int64_t tokirStatsGetNumCollectives(TokirStats stats) {
  return unwrap<Stats>(stats).collectives.size();
}

const TokirCollectiveStats *tokirStatsGetCollective(TokirStats stats,
                                                    int64_t position) {
  return getOrNull(unwrap<Stats>(stats).collectives, position);
}

int64_t tokirStatsGetNumKernels(TokirStats stats) {
  return unwrap<Stats>(stats).kernels.size();
}

const TokirKernelStats *tokirStatsGetKernel(TokirStats stats,
                                            int64_t position) {
  return getOrNull(unwrap<Stats>(stats).kernels, position);
}

int64_t tokirStatsGetNumHostSyncs(TokirStats stats) {
  return unwrap<Stats>(stats).hostSyncs;
}

int64_t tokirStatsGetCopiedBytes(TokirStats stats) {
  return unwrap<Stats>(stats).copiedBytes;
}

int64_t tokirStatsGetWorkspaceBytes(TokirStats stats) {
  return unwrap<Stats>(stats).workspaceBytes;
}

//===----------------------------------------------------------------------===//
// Calls
//===----------------------------------------------------------------------===//

TokirError tokirExecutableCreate(TokirProgram program, TokirDevice device,
                                 TokirExecutable *executable) {
  return create(executable, [&] {
    return new Executable(unwrapOrThrow<Program>(program, "program"),
                          unwrapOrThrow<SharedDevice>(device, "device"));
  });
}

void tokirExecutableDestroy(TokirExecutable executable) {
  destroy<Executable>(executable);
}

TokirError tokirExecutableCheck(TokirExecutable executable, void *stream) {
  return guard([&] {
    unwrapOrThrow<Executable>(executable, "executable").check(stream);
  });
}

static void checkCount(const TokirEntryInfo &entry, const char *verb,
                       int64_t expected, const char *noun, int64_t given) {
  if (given != expected)
    throw Error(TokirErrorInvalidValue, "@", entry.name, " ", verb, " ",
                expected, " ", noun, expected == 1 ? "" : "s", ", not ", given);
}

/// What the two kinds of call share. `run` returns no results where another
/// rank met bad data. The caller gets them only once the ranks agree that all
/// is well.
template <typename Run>
static TokirError runEntry(TokirExecutable handle, const TokirEntryInfo *entry,
                           int64_t numArguments, const DLTensor *arguments,
                           int64_t numResults, DLManagedTensor **results,
                           const TokirCallOptions *given, Run run) {
  if (results)
    std::fill_n(results, numResults, nullptr);
  return guard([&] {
    TokirCallOptions options = readGrowable(given);
    auto *communicator = static_cast<Communicator *>(options.communicator.ptr);
    std::optional<std::vector<ManagedTensor>> tensors;
    MaybeError error = attempt([&] {
      auto &executable = unwrapOrThrow<Executable>(handle, "executable");
      executable.getProgram().checkOwns(entry);
      checkCount(*entry, "takes", entry->numArguments, "argument",
                 numArguments);
      checkCount(*entry, "has", entry->numResults, "result", numResults);
      if (numArguments != 0)
        checkIsNotNull(arguments, "list of arguments");
      if (numResults != 0)
        checkIsNotNull(static_cast<const void *>(results), "list of results");
      tensors = run(executable, communicator, options);
    });
    throwIfError(communicator ? communicator->finish(error) : error);
    if (!tensors)
      throw Error(TokirErrorBadData, "another rank met bad data");
    for (int64_t i = 0; i < numResults; ++i)
      results[i] = (*tensors)[i].release();
  });
}

TokirError tokirExecutableCall(TokirExecutable handle,
                               const TokirEntryInfo *entry,
                               int64_t numArguments, const DLTensor *arguments,
                               int64_t numResults, DLManagedTensor **results,
                               const TokirCallOptions *given) {
  auto run = [&](const Executable &executable, Communicator *communicator,
                 const TokirCallOptions &options) {
    DLDevice device = executable.getDevice().getDLDevice();
    std::vector<Tensor> shards(numArguments);
    for (int64_t i = 0; i < numArguments; ++i)
      shards[i] = Slot::argument(*entry, i).accept(arguments[i], device);
    std::vector<Result> delivered =
        Call(executable, *entry, communicator, options)
            .run(std::move(shards), options.argumentGlobalShapes);

    std::vector<ManagedTensor> tensors(numResults);
    for (int64_t i = 0; i < numResults; ++i) {
      auto &[shard, globalShape] = delivered[i];
      if (options.resultGlobalShapes && options.resultGlobalShapes[i])
        std::copy(globalShape.begin(), globalShape.end(),
                  options.resultGlobalShapes[i]);
      if (shard)
        tensors[i] = exportTensor(
            std::move(*shard),
            Slot::result(*entry, i).isScalar() ? hostDLDevice : device);
    }
    return tensors;
  };
  return runEntry(handle, entry, numArguments, arguments, numResults, results,
                  given, run);
}

TokirError tokirExecutableRunGrid(TokirExecutable handle,
                                  const TokirEntryInfo *entry,
                                  int64_t numArguments,
                                  const DLTensor *arguments, int64_t numResults,
                                  DLManagedTensor **results,
                                  const TokirCallOptions *given) {
  auto run = [&](const Executable &executable, Communicator *communicator,
                 const TokirCallOptions &options) {
    if (options.outputs || options.workspace || options.stream ||
        options.argumentGlobalShapes || options.resultGlobalShapes)
      throw Error(TokirErrorInvalidValue,
                  "running a whole grid takes no outputs, workspace, stream or "
                  "global shapes");
    if (options.allocator.allocate)
      throw Error(TokirErrorInvalidValue,
                  "running a whole grid takes no allocator");
    std::optional<std::vector<ManagedTensor>> tensors;
    if (auto wholes =
            runGrid(executable, *entry, arguments, communicator, options)) {
      tensors.emplace(numResults);
      for (size_t i = 0; i < wholes->size(); ++i)
        (*tensors)[i] = exportTensor(std::move((*wholes)[i]), hostDLDevice);
    }
    return tensors;
  };
  return runEntry(handle, entry, numArguments, arguments, numResults, results,
                  given, run);
}
