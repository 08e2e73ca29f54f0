// The external functions of external_calls.py.

#include "tokir-c/ProgramABI.h"

#include <dlfcn.h>
#include <stddef.h>
#include <stdlib.h>

enum { kColumns = 8, kMaxRows = 4 };

typedef int (*Copy)(void *to, const void *from, size_t bytes, void *stream);
typedef int (*Wait)(void *stream);

// Copies with the driver's function `name`, if the program runs on the
// simulator.
static void copy(const char *name, float *to, const float *from, int64_t count,
                 void *stream) {
  void *driver = dlopen(getenv("SIMULATOR"), RTLD_NOW | RTLD_NOLOAD);
  if (driver) {
    ((Copy)dlsym(driver, name))(to, from, count * sizeof(float), stream);
    ((Wait)dlsym(driver, "cuStreamSynchronize"))(stream);
    return;
  }
  for (int64_t i = 0; i < count; ++i)
    to[i] = from[i];
}

// Reverses each row and scales it. A negative scale is an error.
int reverseRows(const TokirBuffer *arguments, const TokirBuffer *results,
                void *stream) {
  const float *scale = arguments[1].data;
  const int64_t *shape = results[0].shape;
  if (arguments[0].rank != 2 || arguments[1].rank != 0 || shape[0] > kMaxRows ||
      shape[1] != kColumns || results[0].elementType != TokirTypeF32)
    return 1;
  if (*scale < 0)
    return 42;
  float input[kMaxRows * kColumns] = {0}, output[kMaxRows * kColumns];
  int64_t count = shape[0] * kColumns;
  copy("cuMemcpyDtoHAsync_v2", input, arguments[0].data, count, stream);
  for (int i = 0; i < kMaxRows * kColumns; ++i)
    output[i] = *scale * input[i ^ (kColumns - 1)];
  copy("cuMemcpyHtoDAsync_v2", results[0].data, output, count, stream);
  return 0;
}
