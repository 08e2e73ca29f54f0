//===- ProgramABI.h - Between compiled code and the runtime -------*- C -*-===//
//
// What a compiled program exports, and the runtime functions that it calls.
// Applications use Runtime.h instead.
//
// Every field is eight bytes wide, so that the compiler can lay these
// structures out without knowing the platform's padding rules.
//
//===----------------------------------------------------------------------===//

#ifndef TOKIR_C_PROGRAMABI_H
#define TOKIR_C_PROGRAMABI_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TOKIR_EXPORT __attribute__((visibility("default")))

/// Raised with every change to this file that an older runtime would notice. A
/// runtime runs the programs of all versions up to its own.
#define TOKIR_ABI_VERSION 2

/// The one symbol that a program exports: a `TokirProgramInfo`.
#define TOKIR_PROGRAM_SYMBOL "tokirProgramInfo"

/// Every tensor that a program sees is packed in row-major order, at an address
/// that is a multiple of this. On a CPU, an argument that is not donated may be
/// aligned only to its elements, and a `TokirValueFlag` may allow more.
#define TOKIR_TENSOR_ALIGNMENT 16

#define TOKIR_DYNAMIC_SIZE (-1)

//===----------------------------------------------------------------------===//
// What a program exports
//===----------------------------------------------------------------------===//

typedef enum { TokirTargetCPU, TokirTargetCUDA } TokirTarget;

typedef enum {
  /// One byte, 0 or 1.
  TokirTypeI1,
  TokirTypeI8,
  TokirTypeI16,
  TokirTypeI32,
  TokirTypeI64,
  TokirTypeU8,
  TokirTypeU16,
  TokirTypeU32,
  TokirTypeU64,
  TokirTypeF8E4M3FN,
  TokirTypeF8E5M2,
  TokirTypeF16,
  TokirTypeBF16,
  TokirTypeF32,
  TokirTypeF64
} TokirElementType;

typedef enum {
  /// Not a tensor but a number: it has rank 0 and always lies in host memory.
  TokirValueScalar = 1,
  /// The program may overwrite this argument, and return it as a result.
  TokirValueDonated = 2,
  /// This argument may lie at any address.
  TokirValueUnaligned = 4,
  /// This argument is a shard of a table, in which the program only looks up
  /// rows. It needs no rows of padding, and its rows may lie apart: the `shape`
  /// that the program gets is their number, then their distance in elements.
  TokirValueTable = 8
} TokirValueFlag;

typedef struct {
  /// The size of the whole tensor, or `TOKIR_DYNAMIC_SIZE`.
  int64_t globalSize;
  /// The grid axes that split this dimension, outermost first. With p the
  /// product of their sizes, every shard is ceil(globalSize / p) long.
  int64_t numAxes;
  const int64_t *axes;
} TokirDimInfo;

/// An argument or a result.
typedef struct {
  /// An argument's name in the source, without the `%`. May be empty.
  const char *name;
  /// A `TokirElementType`.
  int64_t elementType;
  /// A union of `TokirValueFlag`s.
  int64_t flags;
  int64_t rank;
  const TokirDimInfo *dims;
} TokirValueInfo;

/// One rank's shard of an argument.
typedef struct {
  void *data;
  const int64_t *shape;
  const int64_t *globalShape;
} TokirArgument;

typedef struct {
  const char *name;
  /// Runs one rank. Results and failures go through the functions below.
  void (*run)(const TokirArgument *arguments);
  /// 0 for a function that is not sharded.
  int64_t gridRank;
  const int64_t *gridShape;
  int64_t numArguments;
  const TokirValueInfo *arguments;
  int64_t numResults;
  const TokirValueInfo *results;
} TokirEntryInfo;

typedef struct {
  /// `TOKIR_ABI_VERSION`. This field stays first in every version.
  int64_t abiVersion;
  /// A `TokirTarget`.
  int64_t target;
  /// The processor that the kernels were built for: "sm_90", "znver4".
  const char *chip;
  /// What a CPU program needs of the host, as LLVM spells it: "+avx2,+fma". May
  /// be null.
  const char *cpuFeatures;
  int64_t numEntries;
  const TokirEntryInfo *entries;
  /// What can go wrong, each with its source location. In a report of bad data,
  /// the last "{}" stands for the offending value. "{high}" and "{low}" stand
  /// for its halves as i32, and "{float}" for the low half as an f32.
  int64_t numMessages;
  const char *const *messages;
  /// The GPU kernels' names, and their code. `ptx` is null where there are no
  /// kernels, and `cubin` also where the compiler had no ptxas.
  int64_t numKernels;
  const char *const *kernels;
  const char *ptx;
  int64_t cubinSize;
  const void *cubin;
} TokirProgramInfo;

//===----------------------------------------------------------------------===//
// What a program calls
//
// These act on the call that is running on this thread. After one of them has
// failed, the rest do nothing. The program polls `tokirRtHasFailed` before it
// touches memory, and returns early; the runtime frees what it left.
//===----------------------------------------------------------------------===//

TOKIR_EXPORT int64_t tokirRtHasFailed(void);

/// Fails the call with one of the program's messages.
TOKIR_EXPORT void tokirRtFail(int64_t message);

/// Where kernels record bad data. The kernel thread that raises `count` from
/// zero fills in the rest.
typedef struct {
  int64_t count;
  int64_t message;
  int64_t value;
} TokirBadDataRecord;

/// Returns the record for this call, in device memory.
TOKIR_EXPORT TokirBadDataRecord *tokirRtGetBadDataRecord(void);

/// Allocates device memory. A negative size, or a product that overflows, fails
/// the call. `result` is the result that the memory will become, or -1: a hint
/// that lets the program write straight into an output of the caller's. The
/// result may have another shape with as many elements.
TOKIR_EXPORT void *tokirRtAllocate(const int64_t *shape, int64_t rank,
                                   int64_t elementBytes, int64_t result);

/// Frees memory once the work that is already queued has run.
TOKIR_EXPORT void tokirRtFree(void *data);

/// Returns the device's copy of one of the program's constants.
TOKIR_EXPORT const void *tokirRtGetConstant(const void *host, int64_t bytes);

/// Waits for the device, and copies from it.
TOKIR_EXPORT void tokirRtRead(void *host, const void *device, int64_t bytes);

/// Names a result. `data` may lie anywhere: in an allocation, an argument, a
/// constant or another result. The runtime copies where it must.
TOKIR_EXPORT void tokirRtSetResult(int64_t result, const void *data,
                                   const int64_t *shape,
                                   const int64_t *globalShape);

/// Runs `task` on ranges that together cover [0, count) once, and waits. Each
/// unit is large enough to be worth a thread. Tasks do not call the runtime.
TOKIR_EXPORT void tokirRtParallelFor(void (*task)(int64_t begin, int64_t end,
                                                  void *closure),
                                     void *closure, int64_t count);

/// Queues one of the program's kernels. `dims` holds the grid's x, y and z,
/// then the block's. An empty grid does nothing.
TOKIR_EXPORT void tokirRtLaunch(int64_t kernel, const int64_t *dims,
                                void **parameters);

/// The same, but the kernel may start before the one ahead of it has ended. It
/// must run `griddepcontrol.wait` before it touches memory.
TOKIR_EXPORT void tokirRtLaunchEarly(int64_t kernel, const int64_t *dims,
                                     void **parameters);

/// An argument or a result of an external function. A tensor is packed, in the
/// device's memory. A scalar has rank 0, and lies in the host's.
typedef struct {
  void *data;
  /// A `TokirElementType`.
  int64_t elementType;
  int64_t rank;
  const int64_t *shape;
} TokirBuffer;

/// What the host defines for a function that a program declares without a body.
/// It only reads the arguments, writes all of the results, and returns 0 unless
/// it failed. On a GPU, it queues its work on `stream`.
typedef int (*TokirExternalFunction)(const TokirBuffer *arguments,
                                     const TokirBuffer *results, void *stream);

/// Calls `function`, and fails the call with `message` if that fails.
TOKIR_EXPORT void tokirRtCallExternal(TokirExternalFunction function,
                                      const TokirBuffer *arguments,
                                      const TokirBuffer *results,
                                      int64_t message);

/// This rank's row-major position in the grid.
TOKIR_EXPORT int64_t tokirRtGetRank(void);

/// The ranks that differ from this one only along `axes`, ordered by their
/// coordinates there, the first axis outermost.
typedef struct {
  int64_t gridRank;
  const int64_t *gridShape;
  int64_t numAxes;
  const int64_t *axes;
} TokirGroup;

/// A NaN wins both the maximum and the minimum.
typedef enum { TokirReduceSum, TokirReduceMax, TokirReduceMin } TokirReduction;

// In the collectives, `input` and `output` are device memory and do not
// overlap. Each holds one block of `count` elements, or one block for each rank
// of the group, in the group's order. `count` may be zero.

/// One block in, one out.
TOKIR_EXPORT void tokirRtAllReduce(const TokirGroup *group, const void *input,
                                   void *output, int64_t count,
                                   int64_t elementType, int64_t reduction);
/// A block for each rank in, one out.
TOKIR_EXPORT void tokirRtReduceScatter(const TokirGroup *group,
                                       const void *input, void *output,
                                       int64_t count, int64_t elementType,
                                       int64_t reduction);
/// One block in, a block from each rank out.
TOKIR_EXPORT void tokirRtAllGather(const TokirGroup *group, const void *input,
                                   void *output, int64_t count,
                                   int64_t elementType);
/// A block for each rank in, a block from each rank out.
TOKIR_EXPORT void tokirRtAllToAll(const TokirGroup *group, const void *input,
                                  void *output, int64_t count,
                                  int64_t elementType);

#ifdef __cplusplus
}
#endif

#endif // TOKIR_C_PROGRAMABI_H
