//===- Program.c - A program written by hand ------------------------------===//
//
// What the compiler would emit for a few small functions, for the CPU and for
// CUDA. It lets the runtime be tested on its own.
//
//===----------------------------------------------------------------------===//

#include "tokir-c/ProgramABI.h"

#include <stddef.h>

/// The test sets this to one of the two programs below.
const TokirProgramInfo *activeProgram;

enum { NegativeValue, UnluckySize };
static const char *const messages[] = {"a.mlir:1:2: {} is no value: {}",
                                       "a.mlir:3:4: the size is unlucky"};

/// Adds `x` and `y` with one thread a block, and reports a negative `x`.
static const char ptx[] =
    ".version 7.0\n.target sm_80\n.address_size 64\n"
    ".visible .entry add(.param .u64 x, .param .u64 y, .param .u64 sum,\n"
    "                    .param .u64 record) {\n"
    "  .reg .pred %p<1>; .reg .b32 %r<4>; .reg .b64 %rd<7>;\n"
    "  mov.u32 %r0, %ctaid.x; mul.wide.u32 %rd0, %r0, 4;\n"
    "  ld.param.u64 %rd1, [x]; add.s64 %rd1, %rd1, %rd0;\n"
    "  ld.param.u64 %rd2, [y]; add.s64 %rd2, %rd2, %rd0;\n"
    "  ld.param.u64 %rd3, [sum]; add.s64 %rd3, %rd3, %rd0;\n"
    "  ld.global.u32 %r1, [%rd1]; ld.global.u32 %r2, [%rd2];\n"
    "  add.s32 %r3, %r1, %r2; st.global.u32 [%rd3], %r3;\n"
    "  setp.ge.s32 %p0, %r1, 0; @%p0 bra done;\n"
    "  ld.param.u64 %rd4, [record]; atom.global.add.u64 %rd5, [%rd4], 1;\n"
    "  setp.ne.s64 %p0, %rd5, 0; @%p0 bra done;\n"
    "  cvt.s64.s32 %rd6, %r1; st.global.u64 [%rd4+16], %rd6;\n"
    "done:\n  ret;\n}\n";

typedef struct {
  const int32_t *x, *y;
  int32_t *sum;
  TokirBadDataRecord *record;
} AddClosure;

static void addRange(int64_t begin, int64_t end, void *closure) {
  AddClosure *add = closure;
  for (int64_t i = begin; i < end; ++i) {
    int32_t x = add->x[i];
    add->sum[i] = x + add->y[i];
    if (x < 0 && !__atomic_fetch_add(&add->record->count, 1, __ATOMIC_RELAXED))
      add->record->value = x;
  }
}

static void add(const void *x, const void *y, void *sum, int64_t count) {
  if (tokirRtHasFailed())
    return;
  AddClosure closure = {x, y, sum, tokirRtGetBadDataRecord()};
  if (activeProgram->target == TokirTargetCPU) {
    tokirRtParallelFor(addRange, &closure, count);
    return;
  }
  int64_t dims[] = {count, 1, 1, 1, 1, 1};
  void *parameters[] = {(void *)&closure.x, (void *)&closure.y,
                        (void *)&closure.sum, (void *)&closure.record};
  tokirRtLaunch(0, dims, parameters);
}

static int64_t countOf(const TokirArgument *matrix) {
  return matrix->shape[0] * matrix->shape[1];
}

static void setResult(int64_t result, const void *data,
                      const TokirArgument *like) {
  tokirRtSetResult(result, data, like->shape, like->globalShape);
}

/// 4 x, through a temporary. Its result would be wrong if written over `x`.
static void quadruple(const TokirArgument *x) {
  void *twice = tokirRtAllocate(x->shape, 2, 4, -1);
  add(x->data, x->data, twice, countOf(x));
  void *result = tokirRtAllocate(x->shape, 2, 4, 0);
  add(x->data, twice, result, countOf(x));
  add(x->data, result, result, countOf(x));
  tokirRtFree(twice);
  setResult(0, result, x);
}

/// x + 2 y, in the donated x.
static void accumulate(const TokirArgument *x) {
  add(x[0].data, x[1].data, x[0].data, countOf(x));
  add(x[0].data, x[1].data, x[0].data, countOf(x));
  setResult(0, x[0].data, x);
}

static void swap(const TokirArgument *x) {
  setResult(0, x[1].data, &x[1]);
  setResult(1, x[0].data, &x[0]);
}

/// Returns 2 x twice, from memory that has no hint and is freed.
static void twins(const TokirArgument *x) {
  void *twice = tokirRtAllocate(x->shape, 2, 4, -1);
  add(x->data, x->data, twice, countOf(x));
  setResult(0, twice, x);
  setResult(1, twice, x);
  tokirRtFree(twice);
}

/// Allocates as many words as its scalar says, and returns a constant's last.
static void reserve(const TokirArgument *size) {
  static const int64_t constant[] = {5, 6};
  if (*(int64_t *)size->data == 13)
    tokirRtFail(UnluckySize);
  tokirRtAllocate(size->data, 1, 8, -1);
  const int64_t *copy = tokirRtGetConstant(constant, sizeof(constant));
  if (tokirRtHasFailed())
    return;
  int64_t last = 0;
  tokirRtRead(&last, copy + 1, sizeof(last));
  tokirRtSetResult(0, &last, NULL, NULL);
}

static const int64_t gridShape[] = {2, 2};
static const int64_t reversedAxes[] = {1, 0};

/// The sum of 2 x over all ranks.
static void total(const TokirArgument *x) {
  void *twice = tokirRtAllocate(x->shape, 2, 4, -1);
  add(x->data, x->data, twice, countOf(x));
  void *sum = tokirRtAllocate(x->shape, 2, 4, 0);
  TokirGroup group = {2, gridShape, 2, reversedAxes};
  tokirRtAllReduce(&group, twice, sum, countOf(x), TokirTypeI32,
                   TokirReduceSum);
  setResult(0, sum, x);
}

static const TokirDimInfo wholeDims[] = {{TOKIR_DYNAMIC_SIZE, 0, NULL},
                                         {3, 0, NULL}};
static const TokirDimInfo splitDims[] = {{TOKIR_DYNAMIC_SIZE, 2, reversedAxes},
                                         {3, 0, NULL}};
static const TokirValueInfo plain[] = {{"x", TokirTypeI32, 0, 2, wholeDims},
                                       {"y", TokirTypeI32, 0, 2, wholeDims}};
static const TokirValueInfo unnamed[] = {{"", TokirTypeI32, 0, 2, wholeDims},
                                         {"", TokirTypeI32, 0, 2, wholeDims}};
static const TokirValueInfo donated[] = {
    {"x", TokirTypeI32, TokirValueDonated, 2, wholeDims},
    {"y", TokirTypeI32, 0, 2, wholeDims}};
static const TokirValueInfo split = {"x", TokirTypeI32, 0, 2, splitDims};
static const TokirValueInfo scalar = {"n", TokirTypeI64, TokirValueScalar, 0,
                                      NULL};

enum { NumEntries = 6 };
static const TokirEntryInfo entries[NumEntries] = {
    {"quadruple", quadruple, 0, NULL, 1, plain, 1, unnamed},
    {"accumulate", accumulate, 0, NULL, 2, donated, 1, unnamed},
    {"swap", swap, 0, NULL, 2, plain, 2, unnamed},
    {"twins", twins, 0, NULL, 1, plain, 2, unnamed},
    {"reserve", reserve, 0, NULL, 1, &scalar, 1, &scalar},
    {"total", total, 2, gridShape, 1, &split, 1, &split}};

const TokirProgramInfo cpuProgram = {.abiVersion = TOKIR_ABI_VERSION,
                                     .target = TokirTargetCPU,
                                     .chip = "generic",
                                     .numEntries = NumEntries,
                                     .entries = entries,
                                     .numMessages = 2,
                                     .messages = messages};

static const char *const kernels[] = {"add"};
/// For no chip at all, so that the runtime must go on to the PTX.
static const char cubin[64] = "\177ELF";

const TokirProgramInfo cudaProgram = {.abiVersion = TOKIR_ABI_VERSION,
                                      .target = TokirTargetCUDA,
                                      .chip = "sm_80",
                                      .numEntries = NumEntries,
                                      .entries = entries,
                                      .numMessages = 2,
                                      .messages = messages,
                                      .numKernels = 1,
                                      .kernels = kernels,
                                      .ptx = ptx,
                                      .cubinSize = sizeof(cubin),
                                      .cubin = cubin};
