//===- lookup.c - Calls a compiled program from C -------------------------===//
//
// `lookup 3 0` prints those rows of a small table.
//
//===----------------------------------------------------------------------===//

#include "embed.h"

#include <stdio.h>
#include <stdlib.h>

static void check(TokirError error) {
  if (tokirErrorIsNull(error))
    return;
  fprintf(stderr, "lookup: %s\n", tokirErrorGetMessage(error));
  exit(EXIT_FAILURE);
}

int main(int argc, char **argv) {
  TokirProgram program;
  TokirDevice device;
  TokirExecutable executable;
  const TokirEntryInfo *entry;
  check(tokirProgramCreate(&tokirProgram_embed, &program));
  check(tokirProgramFindEntry(program, "main", &entry));
  check(tokirDeviceOpen("cpu", NULL, &device));
  check(tokirExecutableCreate(program, device, &executable));

  float table[4][2] = {{0, 0.5F}, {1, 1.5F}, {2, 2.5F}, {3, 3.5F}};
  int64_t tableShape[] = {4, 2}, numIds = argc - 1;
  int32_t ids[argc];
  for (int i = 0; i < numIds; ++i)
    ids[i] = (int32_t)strtol(argv[i + 1], NULL, 10);
  DLDevice cpu = tokirDeviceGetDLDevice(device);
  DLTensor arguments[] = {
      {table, cpu, 2, {kDLFloat, 32, 1}, tableShape, NULL, 0},
      {ids, cpu, 1, {kDLInt, 32, 1}, &numIds, NULL, 0}};

  DLManagedTensor *result;
  check(tokirExecutableCall(executable, entry, 2, arguments, 1, &result, NULL));
  const float (*rows)[2] = result->dl_tensor.data;
  for (int i = 0; i < numIds; ++i)
    printf("%g %g\n", rows[i][0], rows[i][1]);

  result->deleter(result);
  tokirExecutableDestroy(executable);
  tokirDeviceDestroy(device);
  tokirProgramDestroy(program);
  return EXIT_SUCCESS;
}
