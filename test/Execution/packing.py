# TARGETS: all
# RUN: %python %s %target
"""tok.unpad_plan, tok.unpad, tok.pad, tok.key_bias and tok.pair_bias."""

import numpy as np

from harness import bf16, f8, f16, f32, f64, i1, i8, i16, i32, i64
from suite import case, main


def ragged_mask(p, shape, dtype=i1):
    """Rows with holes, from empty to full. Real tokens are any non-zero value."""
    density = p.rng.permutation(np.linspace(0, 1, shape[0]))[:, None]
    # The second value is zero in any narrower type.
    ones = [1] if dtype == i1 else [1, np.iinfo(dtype).min, -1]
    mask = np.where(p.rng.random(shape) < density, p.rng.choice(ones, shape), 0)
    return p.argument(mask, dtype=dtype)


def shuffled_indices(p, positions, count, dtype=i32):
    """Distinct positions in any order, among some spare slots."""
    choices = [*range(positions), *[-1] * max(positions // 3, count - positions)]
    return p.argument(p.rng.permutation(choices)[:count], "slots", dtype)


def rows_of(p, array, leading):
    others = array.ndim - len(leading.split())
    trailing = ["_"] * (others - 1) + ["hidden"] * bool(others)
    return p.argument(array, " ".join([leading, *trailing]))


@case(
    (i1, (4, 5), None, {}),
    (i8, (6, 32), 200, {}),
    (i16, (2, 33), None, {"align": 8}),
    (i32, (6, 50), 300, {"align": 16, "min_length": 16}),
    (i64, (4, 9), None, {"align": 3, "min_length": 4}),
    (i1, (4, 9), None, {"min_length": 100}),
    (i1, (2, 1), 2, {"align": 2**40}),
    # More rows, and longer ones, than a block has threads.
    (i1, (1100, 3), None, {}),
    (i32, (4, 2100), 8400, {"align": 128}),
    (i1, (0, 4), None, {}),
    (i1, (0, 4), 3, {}),
    (i1, (2, 0), None, {"min_length": 4}),
    (i32, (4, 6), 24, {"segments": 2}),
    (i1, (6, 40), 270, {"segments": 3, "align": 4}),
    (i1, (4, 6), None, {"segments": 2}),
)
def plan(p, dtype, shape, capacity, attributes):
    p.returns(*p.unpad_plan(ragged_mask(p, shape, dtype), capacity, **attributes))


@case(
    (i1, None, {}),
    (i8, 900, {"align": 48, "segments": 2}),
    # More spare slots than one task of a CPU writes.
    (i64, 70_000, {"min_length": 70}),
)
def plan_of_long_runs(p, dtype, capacity, attributes):
    """Padding on either side, which ends at and around multiples of 32."""
    real = np.arange(100) < np.array([0, 31, 64, 100])[:, None]
    mask = p.argument(np.concatenate([real, ~real]), dtype=dtype)
    p.returns(*p.unpad_plan(mask, capacity, **attributes))


@case(
    ([[0, 1, 1], [1, 0, 1]], {}, [1, 2, 3, 5], [0, 2, 4]),
    ([[0, 0], [1, 0], [0, 0]], {}, [2], [0, 0, 1, 1]),
    ([[0, 0], [0, 0]], {}, [], [0, 0, 0]),
    ([[1] * 17 + [0] * 3], {"align": 16}, range(20), [0, 20]),
    ([[0, 0, 0, 1, 0, 1]], {"align": 4}, [0, 1, 3, 5], [0, 4]),
)
def known_plan(p, mask, attributes, indices, cu_seqlens):
    mask = p.argument(mask, dtype=i32)
    # A capacity that is just enough is not overfull.
    for capacity in None, len(indices):
        results = p.unpad_plan(mask, capacity, **attributes)
        p.expect(results[0], indices)
        p.expect(results[1], cu_seqlens)
        p.returns(*results[2:])


@case(
    (f32, (2, 3), 4, i32),
    (f32, (2, 3, 12), 8, i64),
    (f16, (4, 5, 7), 18, i32),
    (bf16, (2, 4, 2, 8), 6, i32),
    (bf16, (2, 3, 1032), 6, i64),
    (bf16, (4, 300, 16), 1200, i32),
    (i1, (2, 3, 5), 6, i32),
    (i8, (2, 3, 32), 6, i32),
    (i64, (2, 3), 6, i64),
    (f8, (2, 3, 6), 6, i32),
    (f64, (2, 3, 2), 6, i32),
    (f32, (2, 3, 4), 0, i32),
    (f32, (0, 3, 4), 2, i32),
    (f32, (2, 0, 4), 2, i32),
    (f32, (2, 3, 0), 6, i32),
)
def unpad_and_pad(p, dtype, shape, count, index_type):
    draw = p.awkward if dtype in (f32, f16, bf16) else p.random
    indices = shuffled_indices(p, shape[0] * shape[1], count, index_type)
    p.returns(p.unpad(rows_of(p, draw(shape, dtype), "batch _"), indices))
    packed = rows_of(p, draw((count, *shape[2:]), dtype), "slots")
    p.returns(p.pad(packed, indices, *shape[:2]))


@case((i32, -1), (i64, 2**40), (bf16, -1.5), (f32, -np.inf), (f16, np.nan))
def spare_slots_get_the_fill(p, dtype, fill):
    x = rows_of(p, p.random((2, 3, 4), dtype), "batch _")
    # Unlike pad, unpad may name a position twice.
    indices = p.argument([5, -1, 0, 5, -1, 2], "slots", i32)
    p.returns(p.unpad(x, indices, fill=dtype(fill)))


@case()
def spare_slots_are_written(p):
    indices = p.unpad_plan(p.argument([[1, 1, 0]], dtype=i32), 4)[0]
    p.expect(p.unpad(p.argument([[7, 8, 9]], dtype=f32), indices), [7, 8, 0, 0])


@case()
def spare_slots_do_not_become_id_zero(p):
    table = p.argument(10 + np.arange(8, dtype=f32)[:, None], "vocab hidden")
    indices = p.argument([1, -1], "_", i32)
    rows = p.embedding(table, p.argument([[3, 4]], dtype=i32))
    p.expect(p.unpad(rows, indices), [[14], [0]])
    sums = p.codebook_sum(table, p.argument([[[3], [4]]], "... codebooks", i32))
    p.expect(p.unpad(sums, indices, fill=f32(7)), [[14], [7]])


@case((None, 1), (30, 1), (28, 2))
def round_trips(p, capacity, segments):
    options = {"segments": segments}
    mask = ragged_mask(p, (4, 6))
    indices = p.unpad_plan(mask, capacity, align=2, **options)[0]
    x = rows_of(p, p.awkward((4, 6, 8), bf16), "batch _")
    p.returns(p.pad(p.unpad(x, indices, **options), indices, 4, 6, **options))
    packed = rows_of(p, p.random((len(indices.array), 8), f32), "slots")
    p.returns(p.unpad(p.pad(packed, indices, 4, 6, **options), indices, **options))


@case(
    (f32, i1, (4, 5), None, 1, {}),
    (f16, i32, (4, 10), 44, 3, {"fill": -np.inf}),
    (bf16, i64, (6, 40), None, 2, {"fill": -0.5}),
    (f16, i8, (2, 3), 6, 1, {"fill": -1e9}),
    (f32, i1, (70, 4), None, 1, {}),
    (f32, i1, (0, 4), None, 2, {}),
    (f32, i1, (2, 0), 2, 2, {}),
    (bf16, i1, (4, 6), 28, 2, {"segments": 2}),
)
def biases(p, dtype, mask_type, shape, capacity, heads, attributes):
    mask = ragged_mask(p, shape, mask_type)
    segments = attributes.get("segments", 1)
    indices, totals, *_ = p.unpad_plan(mask, capacity, align=4, segments=segments)
    p.returns(p.key_bias(mask, indices, dtype, **attributes))
    size = capacity and heads * shape[0] * shape[1] ** 2 + 6
    p.returns(
        p.pair_bias(mask, indices, totals, dtype, size, heads=heads, **attributes)
    )


@case()
def fillers_are_masked(p):
    mask = p.argument([[1, 0]], dtype=i32)
    indices, totals, *_ = p.unpad_plan(mask, align=2)
    p.expect(p.key_bias(mask, indices), [0, -10000])
    p.expect(p.pair_bias(mask, indices, totals, heads=1), [0, -10000, -10000, -10000])


@case((None, 1), (28, 2))
def shard_local_packing(p, capacity, segments):
    shard = {"shard_offset": p.index(8), "segments": segments}
    mask = p.argument(p.random((4, 6), i1), "_ _")
    indices, totals, *_ = p.unpad_plan(mask, capacity, align=2, **shard)
    packed = p.unpad(p.argument(p.random((4, 6, 4), f32), "_ _ _"), indices, **shard)
    p.returns(indices, totals, packed, p.pad(packed, indices, 4, 6, **shard))
    p.returns(p.key_bias(mask, indices, **shard))
    p.returns(p.pair_bias(mask, indices, totals, heads=2, **shard))


main()
