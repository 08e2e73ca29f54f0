//===- Runtime.h - Running compiled programs ----------------------*- C -*-===//
//
// The interface of libTokirRuntime.so, which needs no LLVM.
//
//===----------------------------------------------------------------------===//

#ifndef TOKIR_C_RUNTIME_H
#define TOKIR_C_RUNTIME_H

#include "tokir-c/ProgramABI.h"

#include <dlpack/dlpack.h>
#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

// Handles may be destroyed in any order, and destroying a null one does
// nothing. Any number of threads may share a program, a device or an
// executable; other handles serve one thread at a time.
//
// A structure that starts with `structSize` may grow. Set that field to the
// structure's `sizeof`, and the fields that you do not use to zero. A null
// pointer to options gives the defaults.

#define DEFINE_C_API_STRUCT(name, storage)                                     \
  struct name {                                                                \
    storage *ptr;                                                              \
  };                                                                           \
  typedef struct name name

DEFINE_C_API_STRUCT(TokirCommunicator, void);
DEFINE_C_API_STRUCT(TokirDevice, void);
DEFINE_C_API_STRUCT(TokirError, void);
DEFINE_C_API_STRUCT(TokirExecutable, void);
DEFINE_C_API_STRUCT(TokirProgram, void);
DEFINE_C_API_STRUCT(TokirStats, void);

#undef DEFINE_C_API_STRUCT

//===----------------------------------------------------------------------===//
// Errors
//
// A function that can fail returns an error that the caller owns, or a null
// one.
//===----------------------------------------------------------------------===//

typedef enum {
  /// A wrong shape, count, name or option.
  TokirErrorInvalidValue = 1,
  /// A tensor of the wrong element type, or on the wrong device.
  TokirErrorInvalidType,
  /// An id or an index out of range, among the data.
  TokirErrorBadData,
  /// A file that is no program, or a program that cannot run here.
  TokirErrorInvalidProgram,
  TokirErrorOutOfMemory,
  /// The driver, the device, MPI or NCCL is missing or too old.
  TokirErrorUnavailable,
  /// The driver failed, or the simulator found a fault.
  TokirErrorDevice,
  TokirErrorCommunication,
  /// A fault in tokir itself.
  TokirErrorInternal,
  /// A `TokirInterruptCheck` stopped the call.
  TokirErrorInterrupted
} TokirErrorKind;

static inline bool tokirErrorIsNull(TokirError error) { return !error.ptr; }

TOKIR_EXPORT TokirError tokirErrorCreate(TokirErrorKind kind,
                                         const char *message);
TOKIR_EXPORT void tokirErrorDestroy(TokirError error);
TOKIR_EXPORT TokirErrorKind tokirErrorGetKind(TokirError error);
/// The text lasts as long as the error.
TOKIR_EXPORT const char *tokirErrorGetMessage(TokirError error);

//===----------------------------------------------------------------------===//
// Element types
//===----------------------------------------------------------------------===//

/// DLPack's codes for the types that its older headers lack.
enum { TokirDLBool = 6, TokirDLFloat8E4M3FN = 10, TokirDLFloat8E5M2 = 12 };

TOKIR_EXPORT DLDataType tokirElementTypeGetDLDataType(TokirElementType type);
/// The type as MLIR spells it: "bf16", "ui8".
TOKIR_EXPORT const char *tokirElementTypeGetName(TokirElementType type);

//===----------------------------------------------------------------------===//
// Programs
//===----------------------------------------------------------------------===//

/// Loads what `tokir-compile --emit=shared` wrote. Like any shared object, the
/// file can run code of its own as it loads.
TOKIR_EXPORT TokirError tokirProgramLoad(const char *path,
                                         TokirProgram *program);

/// Wraps a program that is already in this process. `info` must outlive the
/// program's executables.
TOKIR_EXPORT TokirError tokirProgramCreate(const TokirProgramInfo *info,
                                           TokirProgram *program);

TOKIR_EXPORT void tokirProgramDestroy(TokirProgram program);

/// The program's target, and its entries with their signatures.
TOKIR_EXPORT const TokirProgramInfo *tokirProgramGetInfo(TokirProgram program);

/// With a null `name`, finds the only entry, or else the one named "main".
TOKIR_EXPORT TokirError tokirProgramFindEntry(TokirProgram program,
                                              const char *name,
                                              const TokirEntryInfo **entry);

//===----------------------------------------------------------------------===//
// Devices
//===----------------------------------------------------------------------===//

typedef struct {
  size_t structSize;
  /// Which GPU.
  int64_t index;
  /// The most threads that share one CPU kernel. Zero means one for each core
  /// that the process may use, or as many as OpenMP would take.
  int64_t numThreads;
  /// Where the process has an OpenMP library, CPU kernels run on its threads,
  /// unless this is set.
  bool ownThreads;
} TokirDeviceOptions;

/// Opens "cpu", "cuda" or "sim". None ever stands in for another. Tensors on
/// the simulator are `kDLCUDA` tensors.
TOKIR_EXPORT TokirError tokirDeviceOpen(const char *name,
                                        const TokirDeviceOptions *options,
                                        TokirDevice *device);

TOKIR_EXPORT void tokirDeviceDestroy(TokirDevice device);

/// What tensors on this device say of themselves.
TOKIR_EXPORT DLDevice tokirDeviceGetDLDevice(TokirDevice device);

/// A GPU's chip, such as "sm_90", or "" for the CPU. The text lasts as long as
/// the device.
TOKIR_EXPORT const char *tokirDeviceGetChip(TokirDevice device);

/// Changes `TokirDeviceOptions::numThreads` for later kernels.
TOKIR_EXPORT TokirError tokirDeviceSetNumThreads(TokirDevice device,
                                                 int64_t numThreads);

/// Gives back the memory that the device keeps for later calls.
TOKIR_EXPORT void tokirDeviceReleaseMemory(TokirDevice device);

/// Waits for the work that is queued on `stream`.
TOKIR_EXPORT TokirError tokirDeviceSynchronize(TokirDevice device,
                                               void *stream);

/// Calls `release` once the work that is now queued on `stream` has run, or
/// once the graph that is capturing it is gone. So the caller can let go of a
/// call's arguments. It happens inside a later use of a device, on that use's
/// thread; or at once on the CPU, and if this function fails.
TOKIR_EXPORT TokirError tokirDeviceReleaseAfter(TokirDevice device,
                                                void *stream,
                                                void (*release)(void *userData),
                                                void *userData);

/// Copies a tensor from the host, in the order of `stream`, and waits.
TOKIR_EXPORT TokirError tokirDeviceUpload(TokirDevice device,
                                          const DLTensor *tensor, void *stream,
                                          DLManagedTensor **copy);

/// Copies a tensor to the host, in the order of `stream`, and waits.
TOKIR_EXPORT TokirError tokirDeviceDownload(TokirDevice device,
                                            const DLTensor *tensor,
                                            void *stream,
                                            DLManagedTensor **copy);

//===----------------------------------------------------------------------===//
// Communicators
//===----------------------------------------------------------------------===//

typedef enum {
  TokirCollectiveAllReduce,
  TokirCollectiveReduceScatter,
  TokirCollectiveAllGather,
  TokirCollectiveAllToAll
} TokirCollectiveKind;

/// "all_reduce", "reduce_scatter", "all_gather" or "all_to_all".
TOKIR_EXPORT const char *tokirCollectiveKindGetName(TokirCollectiveKind kind);

/// One rank's part in a collective. `input` and `output` are laid out as
/// ProgramABI.h says. Later versions may add fields at the end.
typedef struct {
  TokirCollectiveKind kind;
  TokirElementType elementType;
  /// For the two kinds that reduce.
  TokirReduction reduction;
  /// The group's ranks, this one included, in the order of the blocks. That
  /// need not be the ascending order.
  int64_t numRanks;
  const int64_t *ranks;
  const void *input;
  void *output;
  /// The number of elements in a block. May be zero.
  int64_t count;
  void *stream;
} TokirCollective;

/// A communicator that the caller implements.
typedef struct {
  size_t structSize;
  int64_t rank;
  int64_t numRanks;
  /// Whether `run` takes device memory and queues its work on the collective's
  /// stream. If not, it gets host memory and finishes before it returns.
  bool usesDeviceMemory;
  void *userData;
  TokirError (*run)(const TokirCollective *collective, void *userData);
  /// Optional. This rank has failed and will skip the call's remaining
  /// collectives, so the others must not wait for it. Bad data is no such
  /// failure.
  void (*abort)(void *userData);
  /// Optional. Runs when the communicator is destroyed.
  void (*destroy)(void *userData);
} TokirCommunicatorCallbacks;

TOKIR_EXPORT TokirError
tokirCommunicatorCreate(const TokirCommunicatorCallbacks *callbacks,
                        TokirCommunicator *communicator);

/// Joins the ranks of `*mpiComm`, an `MPI_Comm`, or of `MPI_COMM_WORLD` if that
/// is null. All of them must call this. If MPI is not yet initialised, the
/// communicator initialises it now and finalises it when destroyed, after
/// which other MPI communicators return errors. Where the application has
/// initialised MPI below `MPI_THREAD_SERIALIZED`, only the thread that did so
/// may use the communicator.
TOKIR_EXPORT TokirError tokirCommunicatorCreateMPI(
    const void *mpiComm, TokirCommunicator *communicator);

/// Joins the ranks of `bootstrap` through NCCL, each with a GPU of its own. All
/// of them must call this. `bootstrap` works on host memory, and is not needed
/// afterwards. Destroy any graph that has captured a call before the
/// communicator.
///
/// A rank cannot tell the others that its call has failed: they wait for it on
/// their GPUs until the application ends them.
TOKIR_EXPORT TokirError
tokirCommunicatorCreateNCCL(TokirDevice device, TokirCommunicator bootstrap,
                            TokirCommunicator *communicator);

/// The same for `ncclComm`, an `ncclComm_t` that stays the caller's and must
/// outlive the communicator. If it is non-blocking, a call still returns only
/// once its collectives are queued.
TOKIR_EXPORT TokirError tokirCommunicatorWrapNCCL(
    TokirDevice device, void *ncclComm, TokirCommunicator *communicator);

TOKIR_EXPORT void tokirCommunicatorDestroy(TokirCommunicator communicator);
TOKIR_EXPORT int64_t tokirCommunicatorGetRank(TokirCommunicator communicator);
TOKIR_EXPORT int64_t
tokirCommunicatorGetNumRanks(TokirCommunicator communicator);

/// Takes each rank's error, which may be null, and gives every rank one that
/// holds them all. All ranks must call this. With NCCL or callbacks, a rank
/// only gets its own error back, after `abort`. A null communicator stands for
/// one rank.
TOKIR_EXPORT TokirError tokirCommunicatorCombineErrors(
    TokirCommunicator communicator, TokirError error);

//===----------------------------------------------------------------------===//
// Statistics
//===----------------------------------------------------------------------===//

typedef struct {
  TokirCollectiveKind kind;
  /// The larger of the input and the output.
  int64_t bytes;
} TokirCollectiveStats;

/// The simulator's counts for one kernel; see Simulator.h.
typedef struct {
  const char *name;
  int64_t readBytes;
  int64_t writtenBytes;
  int64_t warpInstructions;
  int64_t blocks;
  int64_t longestWarpInstructions;
  int64_t distinctReadBytes;
  int64_t barriers;
} TokirKernelStats;

/// Returns an object for `TokirCallOptions::stats`, or a null one if there is
/// no memory. It describes the last call that it was given to.
TOKIR_EXPORT TokirStats tokirStatsCreate(void);
TOKIR_EXPORT void tokirStatsDestroy(TokirStats stats);
TOKIR_EXPORT int64_t tokirStatsGetNumCollectives(TokirStats stats);
/// Null if there is none at `position`.
TOKIR_EXPORT const TokirCollectiveStats *
tokirStatsGetCollective(TokirStats stats, int64_t position);
/// Zero on any device but the simulator.
TOKIR_EXPORT int64_t tokirStatsGetNumKernels(TokirStats stats);
/// Null if there is none at `position`.
TOKIR_EXPORT const TokirKernelStats *tokirStatsGetKernel(TokirStats stats,
                                                         int64_t position);
/// How often the host waited for a GPU.
TOKIR_EXPORT int64_t tokirStatsGetNumHostSyncs(TokirStats stats);
/// How many bytes of arguments and outputs could not be used where they lie,
/// and were copied. Transfers between the host and a GPU do not count.
TOKIR_EXPORT int64_t tokirStatsGetCopiedBytes(TokirStats stats);
/// The size of workspace that the same call needs.
TOKIR_EXPORT int64_t tokirStatsGetWorkspaceBytes(TokirStats stats);

//===----------------------------------------------------------------------===//
// Calls
//===----------------------------------------------------------------------===//

/// Lets the application stop a call, as after Ctrl-C.
typedef struct {
  /// Asked on the calling thread, before each kernel that is launched or shared
  /// among threads, before each allocation, and while waiting for an MPI rank.
  /// So it must be quick. Once true, it must stay true until the call returns.
  bool (*isInterrupted)(void *userData);
  void *userData;
} TokirInterruptCheck;

/// Sets the check for this thread's calls, and returns the one before it. A
/// null function checks nothing. An interrupted call may have written a part of
/// its outputs and of its donated arguments.
TOKIR_EXPORT TokirInterruptCheck
tokirSetInterruptCheck(TokirInterruptCheck check);

/// Makes `program` ready to run on `device`.
TOKIR_EXPORT TokirError tokirExecutableCreate(TokirProgram program,
                                              TokirDevice device,
                                              TokirExecutable *executable);

TOKIR_EXPORT void tokirExecutableDestroy(TokirExecutable executable);

/// Lends a call the application's device memory. `allocate` runs on the calling
/// thread. So does `free`, except that a result's deleter frees the result.
typedef struct {
  /// Returns room for a packed tensor that is not empty, aligned as a tensor
  /// is, or null if there is none. A result need not keep this type and shape.
  void *(*allocate)(TokirElementType type, int64_t rank, const int64_t *shape,
                    void *userData);
  /// Work on the call's stream may still be using the memory, so only later
  /// work on that stream may reuse it.
  void (*free)(void *data, void *userData);
  void *userData;
} TokirAllocator;

typedef struct {
  size_t structSize;
  /// For each result, the tensor to write it to, or null to have one allocated.
  /// These may overlap the arguments, but not each other or themselves.
  const DLTensor *const *outputs;
  /// Device memory for all of the call's temporaries, aligned as a tensor is.
  /// If null, they come from the device's pool.
  void *workspace;
  int64_t workspaceBytes;
  /// The `CUstream` to queue the work on.
  void *stream;
  /// Says which rank this is, and reaches the others.
  TokirCommunicator communicator;
  /// For each argument, the shape of the whole tensor. May be null for one that
  /// has no dimension both split and dynamic.
  const int64_t *const *argumentGlobalShapes;
  /// For each result, null or where to store the shape of the whole tensor.
  int64_t *const *resultGlobalShapes;
  TokirStats stats;
  /// For tests: fills padding and fresh CPU memory with NaNs and huge integers,
  /// and has `tokirExecutableRunGrid` compare the threads' copies of a result.
  bool poison;
  /// If not zero, `tokirExecutableRunGrid` gives the results to rank 0 of the
  /// communicator, and null ones to the others, which never hold them whole.
  int64_t resultsOnFirstRankOnly;
  /// If set, results and temporaries come from here in place of the pool.
  TokirAllocator allocator;
} TokirCallOptions;

/// Runs this rank's part of `entry` on its shards, which are on the device.
/// Scalars are on the host. A shard may lack its padding, which may cost a
/// copy.
///
/// `results` has a slot for each result. It receives a tensor that the caller
/// must delete, or null where the caller supplied the output or the call
/// failed. A result may lie in the memory of a donated argument.
///
/// On a GPU this only queues the work, and `tokirExecutableCheck` reports bad
/// data. Delete a result only when streams other than the call's are done with
/// it. The stream may be under capture, unless the call must wait for it. The
/// executable must then outlive the graph.
TOKIR_EXPORT TokirError tokirExecutableCall(
    TokirExecutable executable, const TokirEntryInfo *entry,
    int64_t numArguments, const DLTensor *arguments, int64_t numResults,
    DLManagedTensor **results, const TokirCallOptions *options);

/// Waits for `stream`, then reports and forgets the first bad data that the
/// executable's kernels have met. On the CPU the call itself has reported it.
TOKIR_EXPORT TokirError tokirExecutableCheck(TokirExecutable executable,
                                             void *stream);

/// Runs all of `entry` on whole tensors, which are on the host and are never
/// written: splits them, calls and checks each rank, and reassembles the
/// results on the host. Ranks are threads; or, given a communicator, each rank
/// calls this with the same arguments and gets the same results.
///
/// Of the options it takes only `communicator`, `poison`, `stats` and
/// `resultsOnFirstRankOnly`. With threads, the statistics are rank 0's, except
/// that the copied bytes are those of all ranks.
TOKIR_EXPORT TokirError tokirExecutableRunGrid(
    TokirExecutable executable, const TokirEntryInfo *entry,
    int64_t numArguments, const DLTensor *arguments, int64_t numResults,
    DLManagedTensor **results, const TokirCallOptions *options);

#ifdef __cplusplus
}
#endif

#endif // TOKIR_C_RUNTIME_H
