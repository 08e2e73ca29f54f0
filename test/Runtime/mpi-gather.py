# REQUIRES: mpi
# RUN: %python %s %cc mpi
"""Large results are gathered in pieces, and only tokir-run's writer holds one whole."""

import numpy as np

import harness
from handmade import Program, Value

# Pieces are cut along each dimension in turn, and some hold only padding.
values, wholes = [], []
for sharding, shape in [
    ([[0, 1], []], (2001, 700)),
    ([[1], [], [0]], (3, 901, 701)),
    ([[], [0]], (3, 700_001)),
    ([[0], [1]], (1, 600_001)),
]:
    values.append(Value(np.int32, sharding))
    wholes.append(np.arange(np.prod(shape), dtype=np.int32).reshape(shape))
body = """for (int i = 0; i < 4; ++i)
    tokirRtSetResult(i, x[i].data, x[i].shape, x[i].globalShape);"""
results = Program([2, 2], values, values, body).run(*wholes).outputs
for result, whole in zip(results, wholes, strict=True):
    assert np.array_equal(result, whole)

# Each rank prints how many MiB its peak has grown since its shard of 16 was written.
PRELUDE = """
    #include <stdio.h>
    #include <string.h>
    #include <sys/resource.h>
    static long rank, before;
    static long getPeak(void) {
      struct rusage usage;
      getrusage(RUSAGE_SELF, &usage);
      return usage.ru_maxrss / 1024;
    }
    __attribute__((destructor)) static void report(void) {
      printf("%ld %ld\\n", rank, getPeak() - before);
    }"""
body = """int64_t n = 4 << 20, all = 4 * n;
    tokirRtSetResult(0, memset(tokirRtAllocate(&n, 1, 4, 0), 1, 4 * n), &n, &all);
    rank = tokirRtGetRank(), before = getPeak();"""
path = Program([4], [], [Value(np.int32, [[0]])], body, prelude=PRELUDE).path
done = harness.call("mpiexec", "-n", 4, "tokir-run", path, "--output=/dev/null")
growth = dict(map(int, line.split()) for line in done.stdout.splitlines())
assert 48 < growth[0] < 96 and all(growth[rank] < 24 for rank in (1, 2, 3)), growth
