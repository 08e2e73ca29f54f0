//===- InterfaceTest.c - The runtime, as a C application sees it ----------===//
//
// Runs Program.c on the device that the command line names, and prints what
// happens for interface.txt to check.
//
//===----------------------------------------------------------------------===//

#include "tokir-c/Runtime.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern const TokirProgramInfo cpuProgram, cudaProgram, *activeProgram;

static TokirProgram program;
static TokirDevice device;
static TokirExecutable executable;
static TokirStats stats;
static const TokirCallOptions defaults = {.structSize = sizeof(defaults)};

static bool report(const char *label, TokirError error) {
  static const char *const kinds[] = {
      "",       "value",       "type",   "bad data",      "program",
      "memory", "unavailable", "device", "communication", "internal"};
  if (tokirErrorIsNull(error))
    return true;
  printf("%s: %s error: %s\n", label, kinds[tokirErrorGetKind(error)],
         tokirErrorGetMessage(error));
  tokirErrorDestroy(error);
  return false;
}

static void require(TokirError error) {
  if (!report("unexpected", error))
    exit(EXIT_FAILURE);
}

/// Tensors live until the test ends.
static DLManagedTensor *owned[256];
static int numOwned;

static DLTensor keep(DLManagedTensor *tensor) {
  owned[numOwned++] = tensor;
  return tensor->dl_tensor;
}

/// A matrix on the device that counts up from `first`.
static DLTensor iota(int32_t first, int64_t rows, int64_t columns) {
  int32_t *values = calloc(rows * columns + 1, sizeof(int32_t));
  for (int32_t i = 0; i < rows * columns; ++i)
    values[i] = first + i;
  int64_t shape[] = {rows, columns};
  DLTensor host = {values, {kDLCPU, 0}, 2, {kDLInt, 32, 1}, shape, NULL, 0};
  DLManagedTensor *copy = NULL;
  require(tokirDeviceUpload(device, &host, NULL, &copy));
  free(values);
  return keep(copy);
}

/// A 2x3 view.
static DLTensor view(DLTensor base, int64_t offset, int64_t *strides) {
  static int64_t shape[] = {2, 3};
  base.shape = shape;
  base.strides = strides;
  base.byte_offset = offset * sizeof(int32_t);
  return base;
}

static void print(const char *label, DLTensor tensor) {
  DLManagedTensor *copy = NULL;
  require(tokirDeviceDownload(device, &tensor, NULL, &copy));
  printf("%s: [", label);
  for (int64_t i = 0; i < tensor.shape[0] * tensor.shape[1]; ++i)
    printf(i ? " %d" : "%d", ((int32_t *)copy->dl_tensor.data)[i]);
  printf("]\n");
  copy->deleter(copy);
}

static const TokirEntryInfo *find(const char *name) {
  const TokirEntryInfo *entry = NULL;
  require(tokirProgramFindEntry(program, name, &entry));
  return entry;
}

/// The allocated results of the last `call`.
static DLTensor results[2];

/// Calls an entry, and prints its error or the matrices that it allocated.
static void call(const char *label, const char *name, const DLTensor *arguments,
                 TokirCallOptions options) {
  const TokirEntryInfo *entry = find(name);
  DLManagedTensor *allocated[2];
  options.stats = stats;
  report(label,
         tokirExecutableCall(executable, entry, entry->numArguments, arguments,
                             entry->numResults, allocated, &options));
  for (int64_t i = 0; i < entry->numResults; ++i) {
    if (!allocated[i])
      continue;
    results[i] = keep(allocated[i]);
    if (results[i].ndim == 2)
      print(label, results[i]);
  }
}

static TokirCallOptions into(const DLTensor *const *outputs) {
  TokirCallOptions options = defaults;
  options.outputs = outputs;
  return options;
}

static void printStats(const char *label) {
  printf("%s:", label);
  for (int64_t i = 0; i < tokirStatsGetNumKernels(stats); ++i)
    printf(" %s,", tokirStatsGetKernel(stats, i)->name);
  for (int64_t i = 0; i < tokirStatsGetNumCollectives(stats); ++i)
    printf(" %s of %" PRId64 ",",
           tokirCollectiveKindGetName(tokirStatsGetCollective(stats, i)->kind),
           tokirStatsGetCollective(stats, i)->bytes);
  printf(" %" PRId64 " syncs, workspace %" PRId64 "\n",
         tokirStatsGetNumHostSyncs(stats), tokirStatsGetWorkspaceBytes(stats));
}

static void testArguments(void) {
  DLTensor x = iota(0, 2, 3), empty = iota(0, 0, 3), base = iota(0, 4, 5);
  call("packed", "quadruple", &x, defaults);
  printStats("packed");
  print("left alone", x);
  call("empty", "quadruple", &empty, defaults);
  DLTensor views[] = {view(base, 0, (int64_t[]){5, 1}),
                      view(base, 0, (int64_t[]){1, 5}),
                      view(base, 12, (int64_t[]){-10, -1}),
                      view(base, 5, (int64_t[]){0, 1}), view(base, 1, NULL)};
  for (int i = 0; i < 5; ++i)
    call("view", "quadruple", &views[i], defaults);
}

static void testOutputs(void) {
  DLTensor x = iota(0, 2, 3), output = iota(-9, 2, 3), wide = iota(-8, 2, 4);
  call("output", "quadruple", &x, into((const DLTensor *[]){&output}));
  print("output", output);
  printStats("output");
  DLTensor strided = view(wide, 1, (int64_t[]){4, 1});
  call("strided output", "quadruple", &x, into((const DLTensor *[]){&strided}));
  print("strided output", wide);
  call("over its argument", "quadruple", &x, into((const DLTensor *[]){&x}));
  print("over its argument", x);

  DLTensor pair[] = {iota(0, 1, 3), iota(3, 1, 3)};
  call("swap", "swap", pair, defaults);
  printf("swap copies: %d\n", results[0].data != pair[1].data);
  call("swapped", "swap", pair, into((const DLTensor *[]){pair, pair + 1}));
  print("swapped", pair[0]);
  print("swapped", pair[1]);
  call("twins", "twins", pair, defaults);
  printf("twins differ: %d\n", results[0].data != results[1].data);
  call("one twin", "twins", pair, into((const DLTensor *[]){pair + 1, NULL}));
  print("one twin", pair[1]);

  call("short", "quadruple", &x, into((const DLTensor *[]){pair}));
  call("same", "swap", pair, into((const DLTensor *[]){pair, pair}));
  DLTensor both[] = {x, x}, broadcast = view(wide, 0, (int64_t[]){0, 1});
  call("same view", "swap", both,
       into((const DLTensor *[]){&strided, &strided}));
  call("broadcast", "quadruple", &x, into((const DLTensor *[]){&broadcast}));
}

static void testWorkspace(void) {
  DLTensor x = iota(0, 2, 3), workspace = iota(-1000, 1, 32);
  TokirCallOptions options = defaults;
  options.workspace = workspace.data;
  options.workspaceBytes = 128;
  call("workspace", "quadruple", &x, options);
  print("temporary", view(workspace, 0, NULL));
  call("escape", "twins", &x, options);
  printf("escapes: %d\n", results[0].data != workspace.data);
  options.workspaceBytes = 127;
  call("small workspace", "quadruple", &x, options);
}

/// Lends an array's blocks in turn.
static void *lend(TokirElementType type, int64_t rank, const int64_t *shape,
                  void *next) {
  void ***block = (void ***)next;
  printf("lent %s of rank %" PRId64 "\n", tokirElementTypeGetName(type), rank);
  return *(*block)++;
}

static void takeBack(void *data, void *next) { printf("taken back\n"); }

static void noteRelease(void *label) { printf("%s\n", (const char *)label); }

static void testAllocator(void) {
  DLTensor x = iota(0, 2, 3);
  char *memory = iota(0, 1, 32).data;
  void *blocks[] = {memory, memory + 64, NULL, memory + 4}, **next = blocks;
  TokirCallOptions options = defaults;
  options.allocator = (TokirAllocator){lend, takeBack, (void *)&next};
  DLManagedTensor *result = NULL;
  require(tokirExecutableCall(executable, find("quadruple"), 1, &x, 1, &result,
                              &options));
  print("lent", result->dl_tensor);
  result->deleter(result);
  call("none left", "quadruple", &x, options);
  call("misaligned", "quadruple", &x, options);
  options.allocator.free = NULL;
  call("half", "quadruple", &x, options);

  require(tokirDeviceReleaseAfter(device, NULL, noteRelease, "released"));
  require(tokirDeviceSynchronize(device, NULL));
}

static void testDonation(void) {
  DLTensor pair[] = {iota(0, 2, 3), iota(10, 2, 3)};
  call("donated", "accumulate", pair, defaults);
  printf("in place: %d\n", results[0].data == pair[0].data);
  pair[0] = pair[1];
  call("donated and read", "accumulate", pair, defaults);
  print("read", pair[1]);
}

static void reserve(int64_t size) {
  DLTensor scalar = {&size, {kDLCPU, 0}, 0, {kDLInt, 64, 1}, NULL, NULL, 0};
  call("reserve", "reserve", &scalar, defaults);
}

static void testFailures(void) {
  DLTensor x = iota(0, 3, 2);
  call("shape", "quadruple", &x, defaults);
  x.dtype.code = kDLFloat;
  call("type", "quadruple", &x, defaults);
  x = iota(0, 1, 3);
  x.device.device_type = kDLMetal;
  call("device", "quadruple", &x, defaults);
  report("count",
         tokirExecutableCall(executable, find("swap"), 1, &x, 0, NULL, NULL));
  const TokirEntryInfo *entry = NULL;
  report("entry", tokirProgramFindEntry(program, "nothing", &entry));

  reserve(13);
  reserve(-1);
  reserve(INT64_MAX / 4);
  reserve(INT64_C(1) << 50);
  reserve(1);
  reserve(1);
  printf("scalar: %" PRId64 "\n", *(int64_t *)results[0].data);
  printStats("scalar");

  DLTensor pair[] = {iota(-1, 1, 3), iota(1, 1, 3)};
  call("call", "accumulate", pair, into((const DLTensor *[]){pair}));
  report("check", tokirExecutableCheck(executable, NULL));
  printf("forgotten: %d\n",
         report("again", tokirExecutableCheck(executable, NULL)));
  print("defined", pair[0]);
}

static void testNullPointers(void) {
  TokirProgram noProgram;
  TokirDevice noDevice;
  DLManagedTensor *result;
  DLTensor x = iota(0, 1, 3);
  const TokirEntryInfo *entry = find("quadruple");
  report("null", tokirProgramLoad(NULL, &noProgram));
  report("null", tokirDeviceOpen(NULL, NULL, &noDevice));
  report("null", tokirDeviceUpload(device, NULL, NULL, &result));
  report("null", tokirDeviceDownload(device, NULL, NULL, &result));
  report("null",
         tokirExecutableCall(executable, entry, 1, NULL, 1, &result, NULL));
  report("null",
         tokirExecutableRunGrid(executable, entry, 1, &x, 1, NULL, NULL));
  printf("no such counts: %d\n",
         !tokirStatsGetCollective(stats, 0) && !tokirStatsGetKernel(stats, -1));
}

static void testVersions(void) {
  DLTensor x = iota(0, 1, 3);
  DLManagedTensor *result = NULL;
  struct {
    TokirCallOptions known;
    int64_t unknown;
  } newer = {{.structSize = sizeof(newer)}, 0};
  for (; newer.unknown < 2; ++newer.unknown)
    if (report("newer", tokirExecutableCall(executable, find("quadruple"), 1,
                                            &x, 1, &result, &newer.known)))
      print("newer", keep(result));
  TokirCallOptions older = {.structSize = offsetof(TokirCallOptions, workspace),
                            .workspace = &x};
  call("older", "quadruple", &x, older);

  TokirProgramInfo future = {.abiVersion = TOKIR_ABI_VERSION + 1};
  TokirProgram other;
  report("version", tokirProgramCreate(&future, &other));
  require(tokirProgramCreate(
      activeProgram == &cpuProgram ? &cudaProgram : &cpuProgram, &other));
  TokirExecutable misplaced;
  report("target", tokirExecutableCreate(other, device, &misplaced));
  tokirProgramDestroy(other);
}

/// Pretends that the other ranks add up to 100, unless `userData` says to fail.
static TokirError runCollective(const TokirCollective *collective,
                                void *fails) {
  if (*(bool *)fails)
    return tokirErrorCreate(TokirErrorCommunication, "the peer is gone");
  printf("%s among", tokirCollectiveKindGetName(collective->kind));
  for (int64_t i = 0; i < collective->numRanks; ++i)
    printf(" %" PRId64, collective->ranks[i]);
  printf("\n");
  for (int64_t i = 0; i < collective->count; ++i)
    ((int32_t *)collective->output)[i] =
        ((const int32_t *)collective->input)[i] + 100;
  return (TokirError){NULL};
}

static void noteAbort(void *userData) { printf("aborted\n"); }
static void noteDestroy(void *userData) { printf("destroyed\n"); }

static void testCommunicator(void) {
  DLTensor x = iota(0, 2, 3);
  call("alone", "total", &x, defaults);
  bool fails = false;
  TokirCommunicatorCallbacks callbacks = {.structSize = sizeof(callbacks),
                                          .rank = 2,
                                          .numRanks = 4,
                                          .userData = &fails,
                                          .run = runCollective,
                                          .abort = noteAbort,
                                          .destroy = noteDestroy};
  TokirCallOptions options = defaults;
  require(tokirCommunicatorCreate(&callbacks, &options.communicator));
  call("no global shape", "total", &x, options);
  int64_t globalShape[] = {9, 3}, resultShape[2] = {0};
  options.argumentGlobalShapes = (const int64_t *[]){globalShape};
  options.resultGlobalShapes = (int64_t *[]){resultShape};
  call("wrong shard", "total", &x, options);
  globalShape[0] = 7;
  call("total", "total", &x, options);
  printStats("total");
  printf("global rows: %" PRId64 "\n", resultShape[0]);
  fails = true;
  call("broken", "total", &x, options);
  tokirCommunicatorDestroy(options.communicator);
}

enum { NumCallers = 4, NumRows = 200 };

/// Returns null if every call gave 4 x.
static void *callRepeatedly(void *x) {
  bool isRight = true;
  for (int round = 0; round < 20; ++round) {
    DLManagedTensor *result = NULL, *copy = NULL;
    require(tokirExecutableCall(executable, find("quadruple"), 1, x, 1, &result,
                                NULL));
    require(tokirDeviceDownload(device, &result->dl_tensor, NULL, &copy));
    const int32_t *values = copy->dl_tensor.data;
    int64_t rows = ((DLTensor *)x)->shape[0];
    for (int32_t i = 0; i < 3 * rows; ++i)
      isRight &= values[i] == 4 * (rows + i);
    result->deleter(result);
    copy->deleter(copy);
  }
  return isRight ? NULL : x;
}

static void testConcurrentCallers(void) {
  pthread_t callers[NumCallers];
  DLTensor inputs[NumCallers];
  for (int i = 0; i < NumCallers; ++i) {
    inputs[i] = iota(NumRows + i, NumRows + i, 3);
    pthread_create(&callers[i], NULL, callRepeatedly, &inputs[i]);
  }
  int numRight = 0;
  for (int i = 0; i < NumCallers; ++i) {
    void *wrong = NULL;
    pthread_join(callers[i], &wrong);
    numRight += !wrong;
  }
  printf("right callers: %d\n", numRight);
}

int main(int argc, char **argv) {
  activeProgram = strcmp(argv[1], "cpu") == 0 ? &cpuProgram : &cudaProgram;
  TokirDeviceOptions options = {.structSize = sizeof(options), .numThreads = 3};
  require(tokirDeviceOpen(argv[1], &options, &device));
  require(tokirProgramCreate(activeProgram, &program));
  require(tokirExecutableCreate(program, device, &executable));
  stats = tokirStatsCreate();

  testArguments();
  testOutputs();
  testWorkspace();
  testAllocator();
  testDonation();
  testFailures();
  testNullPointers();
  testVersions();
  testCommunicator();
  testConcurrentCallers();

  // In the least convenient order.
  tokirDeviceDestroy(device);
  tokirProgramDestroy(program);
  tokirExecutableDestroy(executable);
  tokirStatsDestroy(stats);
  for (int i = 0; i < numOwned; ++i)
    owned[i]->deleter(owned[i]);
  return EXIT_SUCCESS;
}
