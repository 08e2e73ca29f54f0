// The external functions of external_calls.py.

#include "tokir-c/ProgramABI.h"

// Reverses each row and scales it. A negative scale is an error.
int reverseRows(const TokirBuffer *arguments, const TokirBuffer *results,
                void *stream) {
  const float *input = arguments[0].data, *scale = arguments[1].data;
  float *output = results[0].data;
  if (arguments[0].rank != 2 || arguments[1].rank != 0 ||
      results[0].elementType != TokirTypeF32)
    return 1;
  if (*scale < 0)
    return 42;
  int64_t rows = results[0].shape[0], columns = results[0].shape[1];
  for (int64_t i = 0; i < rows; ++i)
    for (int64_t j = 0; j < columns; ++j)
      output[i * columns + j] = *scale * input[i * columns + columns - 1 - j];
  return 0;
}
