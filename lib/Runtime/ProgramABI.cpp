//===- ProgramABI.cpp - What compiled code calls --------------------------===//
//
// Each function acts on the current call, and turns an exception into the
// call's failure.
//
//===----------------------------------------------------------------------===//

#include "Call.h"

#include <algorithm>

using namespace tokir::runtime;

template <typename Body>
static void serve(Body body) {
  Call &call = Call::getCurrent();
  call.serve([&] { body(call); });
}

int64_t tokirRtHasFailed() { return Call::getCurrent().hasFailed(); }

void tokirRtFail(int64_t message) {
  serve([&](Call &call) {
    throw Error(TokirErrorInvalidValue,
                call.getExecutable().getProgram().getMessage(message));
  });
}

TokirBadDataRecord *tokirRtGetBadDataRecord() {
  return Call::getCurrent().getRecord();
}

void *tokirRtAllocate(const int64_t *shape, int64_t rank, int64_t elementBytes,
                      int64_t result) {
  Call::getCurrent().leaveIfInterrupted();
  void *data = nullptr;
  serve([&](Call &call) {
    data = call.allocate(Shape(shape, shape + rank), elementBytes, result);
  });
  return data;
}

void tokirRtFree(void *data) {
  serve([&](Call &call) { call.free(data); });
}

const void *tokirRtGetConstant(const void *host, int64_t bytes) {
  const void *data = nullptr;
  serve([&](Call &call) { data = call.getConstant(host, bytes); });
  return data;
}

void tokirRtRead(void *host, const void *device, int64_t bytes) {
  serve([&](Call &call) { call.read(host, device, bytes); });
}

void tokirRtSetResult(int64_t result, const void *data, const int64_t *shape,
                      const int64_t *globalShape) {
  serve([&](Call &call) { call.setResult(result, data, shape, globalShape); });
}

void tokirRtParallelFor(void (*task)(int64_t, int64_t, void *), void *closure,
                        int64_t count) {
  Call::getCurrent().leaveIfInterrupted();
  serve([&](Call &call) {
    if (count > 0)
      call.getExecutable().getDevice().parallelFor(task, closure, count);
  });
}

static void launch(int64_t kernel, const int64_t *dims, void **parameters,
                   bool startsEarly) {
  Call::getCurrent().leaveIfInterrupted();
  serve([&](Call &call) {
    if (std::all_of(dims, dims + 3, [](int64_t size) { return size > 0; }))
      call.getExecutable().getKernels().launch(kernel, dims, parameters,
                                               call.getStream(), startsEarly);
  });
}

void tokirRtLaunch(int64_t kernel, const int64_t *dims, void **parameters) {
  launch(kernel, dims, parameters, /*startsEarly=*/false);
}

void tokirRtLaunchEarly(int64_t kernel, const int64_t *dims,
                        void **parameters) {
  launch(kernel, dims, parameters, /*startsEarly=*/true);
}

void tokirRtCallExternal(TokirExternalFunction function,
                         const TokirBuffer *arguments,
                         const TokirBuffer *results, int64_t message) {
  serve([&](Call &call) {
    auto run = [&] { return function(arguments, results, call.getStream()); };
    if (int code = call.getExecutable().getDevice().runInContext(run))
      throw Error(TokirErrorInvalidValue,
                  call.getExecutable().getProgram().getMessage(message) +
                      " with the code " + std::to_string(code));
  });
}

int64_t tokirRtGetRank() { return Call::getCurrent().getRank(); }

static void runCollective(TokirCollectiveKind kind, const TokirGroup *group,
                          const void *input, void *output, int64_t count,
                          int64_t elementType,
                          int64_t reduction = TokirReduceSum) {
  TokirCollective collective = {};
  collective.kind = kind;
  collective.elementType = static_cast<TokirElementType>(elementType);
  collective.reduction = static_cast<TokirReduction>(reduction);
  collective.input = input;
  collective.output = output;
  collective.count = count;
  serve([&](Call &call) { call.runCollective(*group, collective); });
}

void tokirRtAllReduce(const TokirGroup *group, const void *input, void *output,
                      int64_t count, int64_t elementType, int64_t reduction) {
  runCollective(TokirCollectiveAllReduce, group, input, output, count,
                elementType, reduction);
}

void tokirRtReduceScatter(const TokirGroup *group, const void *input,
                          void *output, int64_t count, int64_t elementType,
                          int64_t reduction) {
  runCollective(TokirCollectiveReduceScatter, group, input, output, count,
                elementType, reduction);
}

void tokirRtAllGather(const TokirGroup *group, const void *input, void *output,
                      int64_t count, int64_t elementType) {
  runCollective(TokirCollectiveAllGather, group, input, output, count,
                elementType);
}

void tokirRtAllToAll(const TokirGroup *group, const void *input, void *output,
                     int64_t count, int64_t elementType) {
  runCollective(TokirCollectiveAllToAll, group, input, output, count,
                elementType);
}
