# RUN: %python %s %cc threads
"""What each rank gets of a whole tensor, and how the results are put together."""

import numpy as np

import harness
from handmade import ON_GPU, Program, Value

GRID = [2, 3]
POISON = np.iinfo(np.int32).max


def shard_of(whole, sharding, rank):
    coordinates = np.unravel_index(rank, GRID)
    for dim, axes in enumerate(sharding):
        counts = [GRID[axis] for axis in axes]
        count = int(np.prod(counts))
        padding = [(0, 0)] * whole.ndim
        padding[dim] = (0, -whole.shape[dim] % count)
        parts = np.split(np.pad(whole, padding, constant_values=POISON), count, dim)
        whole = parts[np.ravel_multi_index([coordinates[a] for a in axes], counts)]
    return whole


def check_sharding(sharding):
    """Returns the argument, and all ranks' shards with their padding."""
    value = Value(np.int32, sharding)
    program = Program(
        GRID,
        [value],
        [value, Value(np.int32, [[0, 1], [], []])],
        """tokirRtSetResult(0, x->data, x->shape, x->globalShape);
           int64_t m = x->shape[0], n = x->shape[1];
           tokirRtSetResult(1, x->data, (int64_t[]){1, m, n}, (int64_t[]){6, m, n});""",
    )
    # Even, uneven with ranks that hold only padding, and empty.
    for shape in [(6, 12), (7, 2), (0, 5)]:
        whole = np.arange(np.prod(shape), dtype=np.int32).reshape(shape)
        same, shards = program.run(whole).outputs
        harness.assert_equal(same, whole)
        expected = np.stack([shard_of(whole, sharding, rank) for rank in range(6)])
        harness.assert_equal(shards, expected)


for sharding in ([[], []], [[1], []], [[1, 0], []], [[], [0, 1]], [[1], [0]]):
    check_sharding(sharding)

if not ON_GPU:
    # Each rank has its own copy of a donated argument, and no file changes.
    donated = Program(
        GRID,
        [Value(np.int32, [[]], "TokirValueDonated")],
        [Value(np.int32, [[]])],
        """++*(int32_t *)x->data;
           tokirRtSetResult(0, x->data, x->shape, x->globalShape);""",
    )
    path = harness.scratch_dir() / "mapped.npy"
    np.save(path, np.zeros(100_000, np.int32))
    assert donated.run(path).outputs[0][:2].tolist() == [1, 0]
    assert not np.load(path).any()

    # Memory that the program never wrote is poisoned.
    for dtype in (harness.f8, harness.f16, harness.bf16, harness.f32, harness.f64):
        fresh = Program(
            [],
            [],
            [Value(dtype, [[]])],
            f"""int64_t n = 3;
                void *data = tokirRtAllocate(&n, 1, {np.dtype(dtype).itemsize}, 0);
                tokirRtSetResult(0, data, &n, &n);""",
        )
        harness.assert_equal(fresh.run().outputs[0], np.full(3, np.nan, dtype))
